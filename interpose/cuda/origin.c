#include "interpose/cuda/origin.h"

#include <stdlib.h>

struct entry {
    const void *handle;
    struct gg_cuda_origin origin;
    UT_hash_handle hh;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *entries;

static struct gg_cuda_origin copy_of(const struct gg_cuda_origin *origin)
{
    struct gg_cuda_origin copy = *origin;
    if (origin->code)
        gg_record_ref(origin->code);
    copy.name = origin->name ? strdup(origin->name) : NULL;
    return copy;
}

void gg_cuda_origin_release(struct gg_cuda_origin *origin)
{
    gg_record_unref(origin->code);
    free(origin->name);
    *origin = (struct gg_cuda_origin){0};
}

static bool are_equal(const struct gg_cuda_origin *a, const struct gg_cuda_origin *b)
{
    return a->kind == b->kind && a->code == b->code &&
           strcmp(a->name ? a->name : "", b->name ? b->name : "") == 0;
}

static struct entry *add_locked(const void *handle)
{
    struct entry *entry = calloc(1, sizeof *entry);
    if (!entry)
        return NULL;
    entry->handle = handle;
    HASH_ADD_PTR(entries, handle, entry);
    if (entry->hh.tbl)
        return entry;
    free(entry);
    return NULL;
}

bool gg_cuda_origin_note(const void *handle, const struct gg_cuda_origin *origin)
{
    struct entry *entry;
    pthread_mutex_lock(&lock);
    HASH_FIND_PTR(entries, &handle, entry);
    bool is_news = !entry || !are_equal(&entry->origin, origin);
    if (!entry)
        entry = add_locked(handle);
    if (entry && is_news) {
        gg_cuda_origin_release(&entry->origin);
        entry->origin = copy_of(origin);
    }
    pthread_mutex_unlock(&lock);
    return is_news;
}

struct gg_cuda_origin gg_cuda_origin_of(const void *handle)
{
    struct entry *entry;
    pthread_mutex_lock(&lock);
    HASH_FIND_PTR(entries, &handle, entry);
    struct gg_cuda_origin origin = entry ? copy_of(&entry->origin) : (struct gg_cuda_origin){0};
    pthread_mutex_unlock(&lock);
    return origin;
}

static void forget(const struct gg_cuda_code *code, CUcontext context)
{
    struct entry *entry, *next;
    pthread_mutex_lock(&lock);
    HASH_ITER(hh, entries, entry, next) {
        if (context ? entry->origin.context != context : entry->origin.code != code)
            continue;
        HASH_DEL(entries, entry); /* NOLINT(clang-analyzer-unix.Malloc): it cannot follow uthash */
        gg_cuda_origin_release(&entry->origin);
        free(entry);
    }
    pthread_mutex_unlock(&lock);
}

void gg_cuda_origins_forget_code(const struct gg_cuda_code *code)
{
    forget(code, NULL);
}

void gg_cuda_origins_forget_context(CUcontext context)
{
    forget(NULL, context);
}
