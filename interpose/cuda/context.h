/* What we keep in each context: spare events, our own streams, and a record of each of the
 * program's. Every function that takes a record is called within a gg_cuda_scope of the
 * context. */
#ifndef GG_CUDA_CONTEXT_H
#define GG_CUDA_CONTEXT_H

#include "interpose/cuda/backlog.h"
#include "interpose/cuda/device.h"
#include "interpose/cuda/partition.h"
#include "interpose/registry.h"

/* A stream of the program. Lives as long as its context's record. */
struct gg_cuda_queue {
    const void *key;
    uint64_t number;
    atomic_uint extras;       /* events and slices that we added, and have not seen end */
    _Atomic(CUevent) stalled; /* see wait.h */
    struct gg_cuda_backlog backlog;
    UT_hash_handle hh;
};

/* As many as the driver has hardware queues by default. */
enum { GG_CUDA_OWN_STREAMS = 8 };

struct gg_cuda_context {
    struct gg_record record;
    CUcontext handle;
    struct gg_cuda_device *device;
    _Atomic(CUevent) stalled;                           /* see wait.h */
    _Atomic(CUstream) own_streams[GG_CUDA_OWN_STREAMS]; /* ordered with no other */
    struct gg_cuda_partition partition;
    pthread_mutex_t lock; /* guards the rest */
    CUevent *spare_events;
    size_t spare_count, spare_capacity;
    struct gg_cuda_queue *queues;
};

/* A new reference to the record of the context, which must be current; or NULL. */
struct gg_cuda_context *gg_cuda_context_get(CUcontext handle);
/* NULL unless it is active: retaining it would otherwise create it. */
CUcontext gg_cuda_primary_of(CUdevice device);
/* As gg_cuda_partition_dissolve. */
void gg_cuda_context_unconfine(CUcontext handle, bool at_once);
/* The context is ending. Its events and streams go with it. */
void gg_cuda_context_forget(CUcontext handle);

/* NULL if memory ran out. */
struct gg_cuda_queue *gg_cuda_queue_for(struct gg_cuda_context *context, CUstream stream);

/* Taking gives NULL on failure, and returning accepts NULL. */
CUevent gg_cuda_event_take(struct gg_cuda_context *context);
void gg_cuda_event_return(struct gg_cuda_context *context, CUevent event);

/* Fills own_streams. Creating a stream can wait for running work, so the context must be quiet. */
CUresult gg_cuda_make_own_streams(struct gg_cuda_context *context);

#endif
