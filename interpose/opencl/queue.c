#include "interpose/opencl/queue.h"

#include "host/io.h"
#include "interpose/guard.h"
#include "interpose/linked.h"
#include "interpose/opencl/hook.h"
#include "interpose/opencl/workshop.h"
#include "report/report.h"

#include <stdlib.h>
#include <string.h>

static struct gg_registry queues;

#define ASK(queue, what, answer) \
    (gg_real.clGetCommandQueueInfo(queue, what, sizeof(answer), &(answer), NULL) == CL_SUCCESS)

static unsigned streams_of(const struct gg_cl_queue *queue)
{
    return queue->in_order ? 1 : 2;
}

static void destroy(struct gg_record *record)
{
    struct gg_cl_queue *queue = (struct gg_cl_queue *)record;
    queue->device->open_streams -= streams_of(queue);
    gg_cl_workshop_leave(queue->workshop);
    pthread_rwlock_destroy(&queue->turnstile);
    pthread_mutex_destroy(&queue->lock);
}

static bool spans_devices(cl_context context)
{
    size_t size = 0;
    gg_real.clGetContextInfo(context, CL_CONTEXT_DEVICES, 0, NULL, &size);
    return size != sizeof(cl_device_id);
}

static struct gg_cl_queue *describe(cl_command_queue handle)
{
    cl_context context;
    cl_device_id device_handle;
    cl_command_queue_properties flags;
    if (!handle || !ASK(handle, CL_QUEUE_CONTEXT, context) ||
        !ASK(handle, CL_QUEUE_DEVICE, device_handle) || !ASK(handle, CL_QUEUE_PROPERTIES, flags) ||
        flags & CL_QUEUE_ON_DEVICE)
        return NULL;
    struct gg_shelter shelter = gg_shelter_enter();
    struct gg_cl_device *device = gg_cl_device_of(device_handle);
    gg_shelter_leave(shelter);
    struct gg_cl_queue *queue = device ? malloc(sizeof *queue) : NULL;
    if (!queue)
        return NULL;
    *queue = (struct gg_cl_queue){.context = context,
                                  .device = device,
                                  .number = gg_next_queue_number(),
                                  .in_order = !(flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
                                  .is_profiled = flags & CL_QUEUE_PROFILING_ENABLE,
                                  .spans_devices = spans_devices(context),
                                  .turnstile = PTHREAD_RWLOCK_INITIALIZER,
                                  .lock = PTHREAD_MUTEX_INITIALIZER};
    gg_record_init(&queue->record, handle, destroy);
    device->open_streams += streams_of(queue);
    return queue;
}

struct gg_cl_queue *gg_cl_queue_find(cl_command_queue handle)
{
    return gg_registry_find(&queues, handle);
}

struct gg_cl_queue *gg_cl_queue_peek(cl_command_queue handle)
{
    return gg_registry_peek(&queues, handle);
}

struct gg_cl_queue *gg_cl_queue_adopt(cl_command_queue handle)
{
    static pthread_mutex_t adoption_lock = PTHREAD_MUTEX_INITIALIZER;
    struct gg_cl_queue *queue = gg_cl_queue_find(handle);
    if (queue)
        return queue;
    struct gg_cl_queue *fresh = describe(handle);
    pthread_mutex_lock(&adoption_lock);
    queue = gg_cl_queue_find(handle);
    if (!queue && fresh && gg_registry_add(&queues, &fresh->record))
        queue = gg_record_ref(fresh);
    pthread_mutex_unlock(&adoption_lock);
    gg_record_unref(fresh);
    return queue;
}

void gg_cl_leave_something_to_flush(const struct gg_cl_queue *queue)
{
    if (queue->device->is_rusticl)
        gg_real.clEnqueueMarkerWithWaitList(gg_cl_queue_handle(queue), 0, NULL, NULL);
}

struct failure {
    cl_context context;
    cl_int error;
};

static void tell_of_failure(struct gg_record *record, void *argument)
{
    struct gg_cl_queue *queue = (struct gg_cl_queue *)record;
    const struct failure *failure = argument;
    if (queue->context == failure->context)
        queue->failure = failure->error;
}

void gg_cl_queues_fail(cl_context context, cl_int error)
{
    gg_registry_each(&queues, tell_of_failure, &(struct failure){context, error});
}

static bool note(cl_command_queue handle, bool profiling_is_hidden,
                 const cl_queue_properties *properties, size_t property_count)
{
    struct gg_cl_queue *queue = describe(handle);
    if (!queue)
        return false;
    queue->profiling_is_hidden = profiling_is_hidden;
    queue->property_count = property_count;
    if (property_count)
        memcpy(queue->properties, properties, property_count * sizeof *properties);
    bool added = gg_registry_add(&queues, &queue->record);
    gg_record_unref(queue);
    return added;
}

/* Profiling adds 5% to every short launch on PoCL, where callbacks can time the few that we sample.
 * A program that links us may ask for more at any time. */
static bool needs_profiling(cl_device_id handle)
{
    struct gg_shelter shelter = gg_shelter_enter();
    const struct gg_cl_device *device = gg_cl_device_of(handle);
    gg_shelter_leave(shelter);
    return !device || !gg_cl_calls_back_promptly(device) || gg_report_wants_every_launch() ||
           gg_throttle_is_on() || gg_is_linked();
}

/* Releases a queue whose added profiling is not needed, or cannot be hidden. Only now is the device
 * known to be valid. */
static bool keep_profiled(cl_command_queue handle, cl_device_id device,
                          const cl_queue_properties *properties, size_t property_count)
{
    bool kept = handle && needs_profiling(device) && note(handle, true, properties, property_count);
    if (handle && !kept)
        gg_real.clReleaseCommandQueue(handle);
    return kept;
}

GG_EXPORT cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                                cl_command_queue_properties flags, cl_int *status)
{
    GG_CL_ENTER_MAKER(clCreateCommandQueue, status, context, device, flags);
    cl_command_queue handle = NULL;
    if (!(flags & CL_QUEUE_PROFILING_ENABLE))
        handle = gg_real.clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE,
                                              status);
    if (keep_profiled(handle, device, NULL, 0))
        return handle;
    handle = gg_real.clCreateCommandQueue(context, device, flags, status);
    note(handle, false, NULL, 0);
    return handle;
}

/* Copies a list of properties with profiling added, and counts the original. False if there is
 * nothing to add, or no room. */
static bool add_profiling(const cl_queue_properties *theirs, cl_queue_properties *ours,
                          size_t *count)
{
    size_t end = 0;
    cl_queue_properties *flags = NULL;
    for (; theirs && theirs[end]; end += 2) {
        if (end + 5 > GG_CL_MOST_PROPERTIES)
            return false;
        memcpy(&ours[end], &theirs[end], 2 * sizeof *ours);
        if (ours[end] == CL_QUEUE_PROPERTIES)
            flags = &ours[end + 1];
    }
    *count = theirs ? end + 1 : 0;
    if (!flags) {
        ours[end] = CL_QUEUE_PROPERTIES;
        flags = &ours[end + 1];
    }
    bool wanted = !(*flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
    *flags |= CL_QUEUE_PROFILING_ENABLE;
    return wanted;
}

GG_EXPORT cl_command_queue clCreateCommandQueueWithProperties(cl_context context,
                                                              cl_device_id device,
                                                              const cl_queue_properties *properties,
                                                              cl_int *status)
{
    GG_CL_ENTER_MAKER(clCreateCommandQueueWithProperties, status, context, device, properties);
    cl_queue_properties ours[GG_CL_MOST_PROPERTIES] = {0};
    size_t count = 0;
    cl_command_queue handle = NULL;
    if (add_profiling(properties, ours, &count))
        handle = gg_real.clCreateCommandQueueWithProperties(context, device, ours, status);
    if (keep_profiled(handle, device, properties, count))
        return handle;
    handle = gg_real.clCreateCommandQueueWithProperties(context, device, properties, status);
    note(handle, false, NULL, 0);
    return handle;
}

GG_CL_FOLLOW_HOLDS(CommandQueue, cl_command_queue, &queues)

static cl_int answer_properties(const struct gg_cl_queue *queue, size_t size, void *value,
                                size_t *size_needed)
{
    size_t needed = queue->property_count * sizeof *queue->properties;
    cl_int status = gg_real.clGetCommandQueueInfo(gg_cl_queue_handle(queue),
                                                  CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &(size_t){0});
    if (status != CL_SUCCESS)
        return status;
    if (value && size < needed)
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, queue->properties, needed);
    if (size_needed)
        *size_needed = needed;
    return CL_SUCCESS;
}

GG_EXPORT cl_int clGetCommandQueueInfo(cl_command_queue handle, cl_command_queue_info what,
                                       size_t size, void *value, size_t *size_needed)
{
    GG_CL_ENTER(clGetCommandQueueInfo, handle, what, size, value, size_needed);
    struct gg_cl_queue *queue = gg_cl_queue_find(handle);
    bool hiding = queue && queue->profiling_is_hidden;
    cl_int status = hiding && what == CL_QUEUE_PROPERTIES_ARRAY
                        ? answer_properties(queue, size, value, size_needed)
                        : gg_real.clGetCommandQueueInfo(handle, what, size, value, size_needed);
    if (hiding && what == CL_QUEUE_PROPERTIES && value && status == CL_SUCCESS)
        *(cl_command_queue_properties *)value &=
            ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
    gg_record_unref(queue);
    return status;
}
