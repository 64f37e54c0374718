#include "interpose/registry.h"

#include <stdint.h>

static unsigned hash_of(const void *handle)
{
    return (unsigned)((uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static struct gg_registry_shard *lock_shard(struct gg_registry *registry, const void *handle)
{
    struct gg_registry_shard *shard =
        &registry->shards[(hash_of(handle) >> 24) % GG_REGISTRY_SHARDS];
    pthread_mutex_lock(&shard->lock);
    return shard;
}

static struct gg_record *find_locked(struct gg_registry_shard *shard, const void *handle)
{
    struct gg_record *record;
    HASH_FIND_BYHASHVALUE(hh, shard->records, &handle, sizeof handle, hash_of(handle), record);
    return record;
}

static void remove_locked(struct gg_registry *registry, struct gg_registry_shard *shard,
                          struct gg_record *record)
{
    HASH_DELETE(hh, shard->records, record);
    registry->count--;
}

void gg_record_init(struct gg_record *record, const void *handle,
                    void (*destroy)(struct gg_record *))
{
    *record = (struct gg_record){.handle = handle, .destroy = destroy, .references = 1, .holds = 1};
}

void *gg_record_ref(void *record)
{
    atomic_fetch_add_explicit(&((struct gg_record *)record)->references, 1, memory_order_relaxed);
    return record;
}

void gg_record_unref(void *record)
{
    struct gg_record *base = record;
    if (base && atomic_fetch_sub(&base->references, 1) == 1)
        base->destroy(base);
}

bool gg_registry_add(struct gg_registry *registry, struct gg_record *record)
{
    struct gg_registry_shard *shard = lock_shard(registry, record->handle);
    struct gg_record *stale = find_locked(shard, record->handle);
    if (stale)
        remove_locked(registry, shard, stale);
    HASH_ADD_BYHASHVALUE(hh, shard->records, handle, sizeof record->handle, hash_of(record->handle),
                         record);
    bool added = record->hh.tbl != NULL;
    if (added) {
        gg_record_ref(record);
        registry->count++;
    }
    pthread_mutex_unlock(&shard->lock);
    gg_record_unref(stale);
    return added;
}

void *gg_registry_find(struct gg_registry *registry, const void *handle)
{
    if (!registry->count)
        return NULL;
    struct gg_registry_shard *shard = lock_shard(registry, handle);
    struct gg_record *record = find_locked(shard, handle);
    if (record)
        gg_record_ref(record);
    pthread_mutex_unlock(&shard->lock);
    return record;
}

void gg_registry_each(struct gg_registry *registry,
                      void (*visit)(struct gg_record *record, void *argument), void *argument)
{
    for (size_t i = 0; i < GG_REGISTRY_SHARDS; i++) {
        struct gg_registry_shard *shard = &registry->shards[i];
        pthread_mutex_lock(&shard->lock);
        for (struct gg_record *record = shard->records; record; record = record->hh.next)
            visit(record, argument);
        pthread_mutex_unlock(&shard->lock);
    }
}

void gg_registry_hold(struct gg_registry *registry, const void *handle)
{
    if (!registry->count)
        return;
    struct gg_registry_shard *shard = lock_shard(registry, handle);
    struct gg_record *record = find_locked(shard, handle);
    if (record)
        record->holds++;
    pthread_mutex_unlock(&shard->lock);
}

void gg_registry_drop(struct gg_registry *registry, const void *handle)
{
    if (!registry->count)
        return;
    struct gg_registry_shard *shard = lock_shard(registry, handle);
    struct gg_record *record = find_locked(shard, handle);
    bool gone = record && --record->holds == 0;
    if (gone)
        remove_locked(registry, shard, record);
    pthread_mutex_unlock(&shard->lock);
    if (gone)
        gg_record_unref(record);
}
