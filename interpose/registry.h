/* Our records of the drivers' objects, found by handle. Safe across threads. */
#ifndef GG_INTERPOSE_REGISTRY_H
#define GG_INTERPOSE_REGISTRY_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <uthash.h>

/* The first member of a record, which is on the heap. */
struct gg_record {
    const void *handle;
    void (*destroy)(struct gg_record *record); /* frees what it owns, with no lock held */
    atomic_uint references;                    /* ours; the registry has one */
    atomic_uint keepers; /* of its memory: all references together, and each peek */
    _Atomic(const struct gg_registry *) listed_in;
    unsigned holds; /* the program's, on the driver's object */
    UT_hash_handle hh;
};

enum { GG_REGISTRY_SHARDS = 16, GG_PEEK_ROWS = 2 };

/* Zeroed, it is empty and ready. Sharded so that threads seldom meet. */
struct gg_registry {
    atomic_size_t count;
    unsigned peek_row; /* peeks in one row do not displace those in another */
    struct gg_registry_shard {
        _Alignas(64) pthread_mutex_t lock;
        struct gg_record *records;
    } shards[GG_REGISTRY_SHARDS];
};

/* Gives the record one hold, and the caller one reference. */
void gg_record_init(struct gg_record *record, const void *handle,
                    void (*destroy)(struct gg_record *));
void *gg_record_ref(void *record);
void gg_record_unref(void *record); /* accepts NULL */

/* Replaces any record of that handle, which the driver has evidently reused. The caller keeps its
 * own reference. False if memory ran out. */
bool gg_registry_add(struct gg_registry *registry, struct gg_record *record);
/* A new reference, or NULL. */
void *gg_registry_find(struct gg_registry *registry, const void *handle);
/* Finds a record again without a lock or a reference. It is good for as long as the program holds
 * the driver's object. Its own memory stays even if the program lets go too soon, until the
 * thread's next peeks displace it. NULL if there is none, or memory ran out. */
void *gg_registry_peek(struct gg_registry *registry, const void *handle);
/* `visit` runs under a lock. */
void gg_registry_each(struct gg_registry *registry,
                      void (*visit)(struct gg_record *record, void *argument), void *argument);
/* Follow the program's retains and releases. The last release removes the record. */
void gg_registry_hold(struct gg_registry *registry, const void *handle);
void gg_registry_drop(struct gg_registry *registry, const void *handle);

#endif
