#include "interpose/cuda/context.h"

#include "interpose/cuda/thread.h"
#include "interpose/guard.h"

#include <stdlib.h>

static struct gg_registry contexts;

static void destroy(struct gg_record *record)
{
    struct gg_cuda_context *context = (struct gg_cuda_context *)record;
    struct gg_cuda_queue *queue = context->queues;
    HASH_CLEAR(hh, context->queues);
    while (queue) {
        struct gg_cuda_queue *next = queue->hh.next;
        free(queue);
        queue = next;
    }
    free(context->spare_events);
    pthread_mutex_destroy(&context->lock);
}

static struct gg_cuda_context *add(CUcontext handle, struct gg_cuda_device *device)
{
    struct gg_cuda_context *context = calloc(1, sizeof *context);
    if (!context)
        return NULL;
    gg_record_init(&context->record, handle, destroy);
    pthread_mutex_init(&context->lock, NULL);
    pthread_mutex_init(&context->partition.lock, NULL);
    context->handle = handle;
    context->device = device;
    if (gg_registry_add(&contexts, &context->record))
        return context;
    gg_record_unref(context);
    return NULL;
}

struct gg_cuda_context *gg_cuda_context_get(CUcontext handle)
{
    CUdevice ordinal;
    if (GG_CU(cuCtxGetDevice, &ordinal) != CUDA_SUCCESS)
        return NULL;
    struct gg_cuda_device *device = gg_cuda_device_for(ordinal);
    if (!device)
        return NULL;
    static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&adding);
    struct gg_cuda_context *context = gg_registry_find(&contexts, handle);
    if (!context)
        context = add(handle, device);
    pthread_mutex_unlock(&adding);
    return context;
}

CUcontext gg_cuda_primary_of(CUdevice device)
{
    unsigned flags;
    int active = 0;
    CUcontext context;
    if (GG_CU(cuDevicePrimaryCtxGetState, device, &flags, &active) != CUDA_SUCCESS || !active ||
        GG_CU(cuDevicePrimaryCtxRetain, &context, device) != CUDA_SUCCESS)
        return NULL;
    if (GG_CU(cuDevicePrimaryCtxRelease_v2, device) == CUDA_ERROR_NOT_FOUND)
        GG_CU(cuDevicePrimaryCtxRelease, device);
    return context;
}

void gg_cuda_context_unconfine(CUcontext handle, bool at_once)
{
    struct gg_cuda_context *context = gg_registry_find(&contexts, handle);
    if (context && context->partition.green) {
        struct gg_cuda_scope scope = gg_cuda_scope_open(handle);
        gg_cuda_partition_dissolve(context, at_once);
        gg_cuda_scope_close(scope);
    }
    gg_record_unref(context);
}

void gg_cuda_context_forget(CUcontext handle)
{
    gg_registry_drop(&contexts, handle);
}

static struct gg_cuda_queue *add_queue_locked(struct gg_cuda_context *context, const void *key)
{
    struct gg_cuda_queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return NULL;
    queue->key = key;
    queue->number = gg_next_queue_number();
    HASH_ADD_PTR(context->queues, key, queue);
    if (queue->hh.tbl)
        return queue;
    free(queue);
    return NULL;
}

struct gg_cuda_queue *gg_cuda_queue_for(struct gg_cuda_context *context, CUstream stream)
{
    const void *key = gg_cuda_line_of(stream);
    struct gg_cuda_queue *queue;
    pthread_mutex_lock(&context->lock);
    HASH_FIND_PTR(context->queues, &key, queue);
    if (!queue)
        queue = add_queue_locked(context, key);
    pthread_mutex_unlock(&context->lock);
    return queue;
}

CUevent gg_cuda_event_take(struct gg_cuda_context *context)
{
    pthread_mutex_lock(&context->lock);
    CUevent event = context->spare_count ? context->spare_events[--context->spare_count] : NULL;
    pthread_mutex_unlock(&context->lock);
    if (event || GG_CU(cuEventCreate, &event, CU_EVENT_DEFAULT) == CUDA_SUCCESS)
        return event;
    return NULL;
}

static bool make_room_locked(struct gg_cuda_context *context)
{
    if (context->spare_count < context->spare_capacity)
        return true;
    size_t capacity = 2 * context->spare_capacity + 16;
    CUevent *events = realloc(context->spare_events, capacity * sizeof *events);
    if (!events)
        return false;
    context->spare_events = events;
    context->spare_capacity = capacity;
    return true;
}

void gg_cuda_event_return(struct gg_cuda_context *context, CUevent event)
{
    if (!event)
        return;
    pthread_mutex_lock(&context->lock);
    bool kept = make_room_locked(context);
    if (kept)
        context->spare_events[context->spare_count++] = event;
    pthread_mutex_unlock(&context->lock);
    if (!kept)
        GG_CU(cuEventDestroy_v2, event);
}

CUresult gg_cuda_make_own_streams(struct gg_cuda_context *context)
{
    for (unsigned i = 0; i < GG_CUDA_OWN_STREAMS; i++) {
        CUstream stream, none = NULL;
        if (context->own_streams[i])
            continue;
        CUresult result = GG_CU(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
        if (result != CUDA_SUCCESS)
            return result;
        if (!atomic_compare_exchange_strong(&context->own_streams[i], &none, stream))
            GG_CU(cuStreamDestroy_v2, stream);
    }
    return CUDA_SUCCESS;
}
