#include "host/cache.h"

#include "host/cache_room.h"
#include "host/clock.h"
#include "host/io.h"
#include "host/private.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file is the checksum of its name and bytes, then the bytes. Entries have a folder of their own,
 * since the user may name one that holds other things. A new format takes a new folder. */
#define ENTRIES "/entries-1"

static char chosen[PATH_MAX]; /* empty when the cache is off */

void gg_cache_use(const char *folder)
{
    struct gg_shelter shelter = gg_shelter_enter();
    if (!folder || !*folder || !gg_absolute_path(folder, chosen) || *chosen != '/')
        chosen[0] = '\0';
    gg_shelter_leave(shelter);
}

bool gg_cache_is_on(void)
{
    return *chosen;
}

static int open_entries(bool create)
{
    int outer = gg_private_folder(chosen, create);
    if (outer < 0)
        return -1;
    close(outer);
    char path[sizeof chosen + sizeof ENTRIES];
    snprintf(path, sizeof path, "%s" ENTRIES, chosen);
    return gg_private_folder(path, create);
}

static bool name_entry(char name[GG_CACHE_NAME_SIZE], const char *kind, const struct gg_digest *key)
{
    size_t length = strspn(kind, GG_CACHE_KIND_LETTERS);
    if (!length || length > GG_CACHE_LONGEST_KIND || kind[length])
        return false;
    char digits[2 * sizeof key->bytes + 1];
    for (size_t i = 0; i < sizeof key->bytes; i++)
        snprintf(digits + 2 * i, 3, "%02x", key->bytes[i]);
    snprintf(name, GG_CACHE_NAME_SIZE, "%.32s.%s" GG_CACHE_SUFFIX, kind, digits);
    return true;
}

static struct gg_digest checksum(const char *name, const void *data, size_t size)
{
    struct gg_hasher hasher;
    gg_hasher_init(&hasher);
    gg_hasher_add_string(&hasher, name);
    if (size)
        gg_hasher_add(&hasher, data, size);
    return gg_hasher_finish(&hasher);
}

static void *read_entry(int fd, const char *name, size_t *size)
{
    struct gg_digest stored;
    struct stat status;
    if (fstat(fd, &status) != 0 || gg_read_fully(fd, &stored, sizeof stored) != sizeof stored)
        return NULL;
    size_t length = (size_t)status.st_size - sizeof stored;
    char *data = length <= GG_CACHE_LARGEST_ENTRY ? malloc(length + 1) : NULL;
    if (!data || gg_read_fully(fd, data, length) != (ssize_t)length ||
        memcmp(checksum(name, data, length).bytes, stored.bytes, sizeof stored) != 0) {
        free(data);
        return NULL;
    }
    futimens(fd, NULL); /* marks it as used */
    data[length] = '\0';
    *size = length;
    return data;
}

void *gg_cache_get(const char *kind, const struct gg_digest *key, size_t *size)
{
    char name[GG_CACHE_NAME_SIZE];
    *size = 0;
    if (!gg_cache_is_on() || !name_entry(name, kind, key))
        return NULL;
    struct gg_shelter shelter = gg_shelter_enter();
    int folder = open_entries(false);
    int fd = folder < 0 ? -1 : gg_private_file(folder, name, O_RDONLY);
    void *data = fd < 0 ? NULL : read_entry(fd, name, size);
    if (fd >= 0)
        close(fd);
    if (folder >= 0)
        close(folder);
    gg_shelter_leave(shelter);
    return data;
}

static int write_fully(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = gg_write_quietly(fd, (const char *)data + done, size - done);
        if (written <= 0)
            return written < 0 ? errno : EIO;
        done += (size_t)written;
    }
    return 0;
}

/* No fsync: an entry that a power cut damages fails its checksum. */
static int write_entry(int folder, const char *name, const void *data, size_t size)
{
    char unfinished[GG_CACHE_NAME_SIZE + 40];
    snprintf(unfinished, sizeof unfinished, "%s.%d.%" PRIu64, name, (int)gettid(), gg_wall_ns());
    int fd = gg_private_file(folder, unfinished, O_WRONLY | O_CREAT | O_EXCL);
    if (fd < 0)
        return errno;
    struct gg_digest sum = checksum(name, data, size);
    int error = write_fully(fd, &sum, sizeof sum);
    if (!error)
        error = write_fully(fd, data, size);
    if (close(fd) != 0 && !error)
        error = errno;
    if (!error && renameat(folder, unfinished, folder, name) != 0)
        error = errno;
    if (error)
        unlinkat(folder, unfinished, 0);
    return error;
}

int gg_cache_put(const char *kind, const struct gg_digest *key, const void *data, size_t size)
{
    char name[GG_CACHE_NAME_SIZE];
    if (!gg_cache_is_on())
        return 0;
    if (!name_entry(name, kind, key))
        return EINVAL;
    if (size > GG_CACHE_LARGEST_ENTRY)
        return EFBIG;
    struct gg_shelter shelter = gg_shelter_enter();
    int folder = open_entries(true), error = errno;
    if (folder >= 0) {
        gg_cache_make_room(folder, sizeof(struct gg_digest) + size);
        error = write_entry(folder, name, data, size);
        close(folder);
    }
    gg_shelter_leave(shelter);
    return error;
}
