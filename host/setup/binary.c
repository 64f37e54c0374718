#include "host/setup/binary.h"

#include <link.h>
#include <string.h>

static struct gg_mapped part_of(struct gg_mapped whole, uint64_t at, uint64_t size)
{
    bool fits = whole.bytes && at <= whole.size && size <= whole.size - at;
    return fits ? (struct gg_mapped){whole.bytes + at, size} : (struct gg_mapped){0};
}

static bool read_at(struct gg_mapped whole, uint64_t at, void *item, size_t size)
{
    struct gg_mapped part = part_of(whole, at, size);
    return part.bytes && memcpy(item, part.bytes, size);
}

static const char *text_at(struct gg_mapped texts, uint64_t at)
{
    return texts.bytes && at < texts.size && memchr(texts.bytes + at, 0, texts.size - at)
               ? texts.bytes + at
               : "";
}

struct gg_mapped gg_binary_section(struct gg_mapped file, const char *name)
{
    ElfW(Ehdr) header;
    ElfW(Shdr) section;
    if (!read_at(file, 0, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        !read_at(file, header.e_shoff + header.e_shstrndx * sizeof section, &section,
                 sizeof section))
        return (struct gg_mapped){0};
    struct gg_mapped names = part_of(file, section.sh_offset, section.sh_size);
    for (size_t i = 0; i < header.e_shnum; i++)
        if (read_at(file, header.e_shoff + i * sizeof section, &section, sizeof section) &&
            !strcmp(text_at(names, section.sh_name), name))
            return part_of(file, section.sh_offset, section.sh_size);
    return (struct gg_mapped){0};
}

const char *gg_binary_next(struct gg_mapped file, long tag, size_t *cursor)
{
    struct gg_mapped entries = gg_binary_section(file, ".dynamic");
    ElfW(Dyn) entry;
    while (read_at(entries, (*cursor)++ * sizeof entry, &entry, sizeof entry) && entry.d_tag)
        if (entry.d_tag == tag)
            return text_at(gg_binary_section(file, ".dynstr"), entry.d_un.d_val);
    return NULL;
}
