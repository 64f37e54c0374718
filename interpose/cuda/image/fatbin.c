/* Chooses among the entries of a fatbin as the driver does. */
#include "interpose/cuda/image/bytes.h"
#include "interpose/cuda/image/decompress.h"
#include "interpose/cuda/image/image.h"

#include <stdlib.h>

enum { ENTRY_PTX = 1, ENTRY_CUBIN = 2 };

enum {
    FLAG_OLD_COMPRESSION = 0x1000,
    FLAG_LZ4 = 0x2000,
    FLAG_OTHER_COMPRESSION = 0x4000,
    FLAG_ZSTD = 0x8000,
    FLAG_ENCODED = 0x10000,
    FLAG_ARCHITECTURE_SPECIFIC = 0x100000, /* sm_90a */
    FLAG_FAMILY_SPECIFIC = 0x200000,       /* sm_100f */
    FLAG_SECOND_ENCODING = 0x1000000,
};

struct entry_header {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t payload_size;
    uint32_t compressed_size, options_offset, code_version, architecture;
    uint32_t name_offset, name_size;
    uint64_t flags, reserved, full_size;
};

struct entry {
    struct entry_header header;
    const uint8_t *payload;
};

static bool read_entry(const struct gg_image *image, size_t *at, struct entry *entry)
{
    const uint8_t *start = (const uint8_t *)image->start + *at;
    size_t left = image->size - *at;
    if (left < sizeof entry->header)
        return false;
    memcpy(&entry->header, start, sizeof entry->header);
    if (entry->header.header_size < sizeof entry->header ||
        !gg_fits(entry->header.header_size, entry->header.payload_size, left))
        return false;
    entry->payload = start + entry->header.header_size;
    *at += entry->header.header_size + entry->header.payload_size;
    return true;
}

/* Machine code for a Tegra runs on no other device, and theirs not on it. */
static bool is_tegra(unsigned architecture)
{
    return architecture == 72 || architecture == 87 || architecture == 88 || architecture == 101;
}

static bool runs_on(const struct entry_header *entry, unsigned capability)
{
    if (entry->architecture >= capability)
        return entry->architecture == capability;
    if (entry->flags & FLAG_ARCHITECTURE_SPECIFIC)
        return false;
    if (entry->kind != ENTRY_CUBIN && !(entry->flags & FLAG_FAMILY_SPECIFIC))
        return true;
    return entry->architecture / 10 == capability / 10 && !is_tegra(entry->architecture) &&
           !is_tegra(capability);
}

/* A cubin beats any other kind, and PTX loses to all. Then the later architecture wins, then the
 * more specific, then the one with a single encoding. Of equals, the first wins. */
static uint64_t rank(const struct entry_header *entry)
{
    uint64_t kind = entry->kind == ENTRY_CUBIN ? 3 : entry->kind == ENTRY_PTX ? 1 : 2;
    return kind << 40 | (uint64_t)entry->architecture << 3 |
           (entry->flags & FLAG_ARCHITECTURE_SPECIFIC ? 4U : 0U) |
           (entry->flags & FLAG_FAMILY_SPECIFIC ? 2U : 0U) |
           (entry->flags & FLAG_SECOND_ENCODING ? 0U : 1U);
}

static enum gg_image_status find_best(const struct gg_image *image, unsigned capability,
                                      bool force_ptx, struct entry *best)
{
    *best = (struct entry){0};
    for (size_t at = gg_load((const uint8_t *)image->start + 6, 2); at < image->size;) {
        struct entry entry;
        if (!read_entry(image, &at, &entry))
            return GG_IMAGE_MALFORMED;
        if (!runs_on(&entry.header, capability) || (force_ptx && entry.header.kind != ENTRY_PTX))
            continue;
        if (!best->payload || rank(&entry.header) > rank(&best->header))
            *best = entry;
    }
    return best->payload ? GG_IMAGE_OK : GG_IMAGE_NO_CODE;
}

/* Has room for a terminator, which PTX may lack. */
static enum gg_image_status allocate(struct gg_code *code, uint64_t size)
{
    if (size >= GG_CODE_MAX_SIZE)
        return GG_IMAGE_TOO_LARGE;
    code->data = code->owned = calloc(size + 1, 1);
    code->size = size;
    return code->owned ? GG_IMAGE_OK : GG_IMAGE_NO_MEMORY;
}

static enum gg_image_status take_plain(const void *data, size_t size, struct gg_code *code)
{
    if (code->kind == GG_IMAGE_CUBIN || memchr(data, 0, size)) {
        code->data = data;
        code->size = size;
        return size < GG_CODE_MAX_SIZE ? GG_IMAGE_OK : GG_IMAGE_TOO_LARGE;
    }
    enum gg_image_status status = allocate(code, size);
    if (!status)
        memcpy(code->owned, data, size);
    return status;
}

static enum gg_image_status take_entry(const struct entry *entry, struct gg_code *code)
{
    const struct entry_header *header = &entry->header;
    if (header->flags & (FLAG_OLD_COMPRESSION | FLAG_OTHER_COMPRESSION | FLAG_ENCODED))
        return GG_IMAGE_UNSUPPORTED;
    if (!(header->flags & (FLAG_LZ4 | FLAG_ZSTD)))
        return take_plain(entry->payload, header->payload_size, code);
    if (header->compressed_size > header->payload_size ||
        header->compressed_size > GG_CODE_MAX_SIZE)
        return GG_IMAGE_MALFORMED;
    enum gg_image_status status = allocate(code, header->full_size);
    if (status)
        return status;
    if (header->flags & FLAG_ZSTD)
        return gg_decompress_zstd(entry->payload, header->compressed_size, code->owned, code->size);
    return gg_decompress_lz4(entry->payload, header->compressed_size, code->owned, code->size);
}

/* The header points at the offset and the size of a text, which is blank if there are none. */
static bool has_options(const struct entry *entry)
{
    size_t limit = entry->header.header_size, at = entry->header.options_offset;
    const uint8_t *header = entry->payload - limit;
    if (!at || !gg_fits(at, 8, limit))
        return false;
    size_t text = gg_load(header + at, 4), size = gg_load(header + at + 4, 4);
    for (size_t i = 0; i < size; i++)
        if (!gg_fits(text, size, limit) || header[text + i] > ' ')
            return true;
    return false;
}

static enum gg_image_status choose_entry(const struct gg_image *image, unsigned capability,
                                         bool force_ptx, struct gg_code *code)
{
    struct entry best;
    enum gg_image_status status = find_best(image, capability, force_ptx, &best);
    if (status)
        return status;
    if (best.header.kind != ENTRY_CUBIN && (best.header.kind != ENTRY_PTX || image->relocatable))
        return GG_IMAGE_NO_CODE;
    code->kind = best.header.kind == ENTRY_CUBIN ? GG_IMAGE_CUBIN : GG_IMAGE_PTX;
    code->has_options = code->kind == GG_IMAGE_PTX && has_options(&best);
    return take_entry(&best, code);
}

enum gg_image_status gg_image_choose(const struct gg_image *image, unsigned capability,
                                     bool force_ptx, struct gg_code *code)
{
    *code = (struct gg_code){.kind = image->kind};
    enum gg_image_status status = image->kind == GG_IMAGE_FATBIN
                                      ? choose_entry(image, capability, force_ptx, code)
                                      : take_plain(image->start, image->size, code);
    if (status)
        gg_code_free(code);
    else if (code->kind == GG_IMAGE_PTX)
        code->size = strlen(code->data) + 1;
    return status;
}

void gg_code_free(struct gg_code *code)
{
    free(code->owned);
    *code = (struct gg_code){0};
}
