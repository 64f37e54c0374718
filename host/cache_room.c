/* Listing the folder for every entry would be slow. So each writer appends to a tally one byte for
 * each block that it adds, which needs no lock, and whoever fills the tally sweeps. */
#include "host/cache_room.h"

#include "host/cache.h"
#include "host/io.h"
#include "host/private.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CAPACITY = GG_CACHE_CAPACITY / GG_CACHE_BLOCK, FULL_TALLY = CAPACITY / 8, KEY_DIGITS = 64 };

struct file {
    struct timespec used;
    uint64_t blocks;
    char name[GG_CACHE_NAME_SIZE];
};

struct listing {
    struct file *files;
    size_t count, room;
    uint64_t blocks;
};

static uint64_t blocks_for(uint64_t size)
{
    return size / GG_CACHE_BLOCK + 1;
}

/* Unfinished entries count too: those of killed writers age and go like the rest. */
static bool is_entry_name(const char *name)
{
    const char *key = name + strspn(name, GG_CACHE_KIND_LETTERS);
    if (*key++ != '.' || strspn(key, "0123456789abcdef") != KEY_DIGITS ||
        strncmp(key + KEY_DIGITS, GG_CACHE_SUFFIX, strlen(GG_CACHE_SUFFIX)) != 0)
        return false;
    const char *rest = key + KEY_DIGITS + strlen(GG_CACHE_SUFFIX);
    return !rest[strspn(rest, ".0123456789")] && strlen(name) < GG_CACHE_NAME_SIZE;
}

static void list_file(struct listing *listing, int folder, const char *name)
{
    struct stat status;
    if (!is_entry_name(name) || fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(status.st_mode) || status.st_uid != geteuid())
        return;
    if (listing->count == listing->room) {
        struct file *more = realloc(listing->files, (listing->room * 2 + 64) * sizeof *more);
        if (!more)
            return;
        listing->files = more;
        listing->room = listing->room * 2 + 64;
    }
    struct file *file = &listing->files[listing->count++];
    *file = (struct file){.used = status.st_mtim, .blocks = blocks_for((uint64_t)status.st_size)};
    memcpy(file->name, name, strlen(name) + 1);
    listing->blocks += file->blocks;
}

static struct listing list_entries(int folder)
{
    struct listing listing = {0};
    int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    for (struct dirent *item; stream && (item = readdir(stream));)
        list_file(&listing, folder, item->d_name);
    if (stream)
        closedir(stream);
    else if (fd >= 0)
        close(fd);
    return listing;
}

static int oldest_first(const void *left, const void *right)
{
    struct timespec a = ((const struct file *)left)->used, b = ((const struct file *)right)->used;
    if (a.tv_sec != b.tv_sec)
        return a.tv_sec < b.tv_sec ? -1 : 1;
    return (a.tv_nsec > b.tv_nsec) - (a.tv_nsec < b.tv_nsec);
}

static void sweep(int folder, uint64_t blocks_to_keep)
{
    struct listing listing = list_entries(folder);
    if (!listing.files)
        return;
    qsort(listing.files, listing.count, sizeof *listing.files, oldest_first);
    for (size_t i = 0; i < listing.count && listing.blocks > blocks_to_keep; i++) {
        unlinkat(folder, listing.files[i].name, 0);
        listing.blocks -= listing.files[i].blocks;
    }
    free(listing.files);
}

static bool tally_has_room(int tally, size_t blocks)
{
    static const char marks[FULL_TALLY];
    return blocks < FULL_TALLY && gg_write_quietly(tally, marks, blocks) == (ssize_t)blocks &&
           lseek(tally, 0, SEEK_CUR) < FULL_TALLY;
}

void gg_cache_make_room(int folder, size_t size)
{
    uint64_t blocks = blocks_for(size);
    int tally = gg_private_file(folder, "gpuguard.tally", O_WRONLY | O_CREAT | O_APPEND);
    if (tally < 0 || !tally_has_room(tally, blocks)) {
        /* If the tally cannot be emptied, the next writer sweeps as well. */
        int emptied = tally < 0 ? -1 : ftruncate(tally, 0);
        (void)emptied;
        sweep(folder, CAPACITY - FULL_TALLY - blocks);
    }
    if (tally >= 0)
        close(tally);
}
