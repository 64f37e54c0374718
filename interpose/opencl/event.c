#include "interpose/opencl/event.h"

#include "interpose/insist.h"
#include "interpose/opencl/explain.h"
#include "interpose/opencl/hook.h"
#include "interpose/opencl/profiling.h"

#include <stdlib.h>

static struct gg_registry stand_ins;
static atomic_bool some_launch_failed;

static void destroy(struct gg_record *record)
{
    if (record->handle)
        gg_real.clReleaseEvent((cl_event)record->handle);
}

struct gg_cl_stand_in *gg_cl_stand_in_new(void)
{
    struct gg_cl_stand_in *stand_in = calloc(1, sizeof *stand_in);
    if (stand_in)
        gg_record_init(&stand_in->record, NULL, destroy);
    return stand_in;
}

void gg_cl_stand_in_attach(struct gg_cl_stand_in *stand_in, cl_event event)
{
    /* Retained, so that the handle cannot pass to another event while we answer for it. */
    GG_CL_INSIST(gg_real.clRetainEvent(event));
    stand_in->record.handle = event;
    gg_registry_add(&stand_ins, &stand_in->record);
}

void gg_cl_note_failure(void)
{
    some_launch_failed = true;
}

cl_int gg_cl_ask_status(cl_event event, cl_int *status)
{
    cl_int error;
    GG_CL_INSIST(error = gg_real.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS,
                                                sizeof *status, status, NULL));
    return error;
}

cl_int gg_cl_event_status(cl_event event)
{
    cl_int status, error = gg_cl_ask_status(event, &status);
    return error ? error : status;
}

static bool ask_time(cl_event event, cl_profiling_info what, cl_ulong *time)
{
    return gg_real.clGetEventProfilingInfo(event, what, sizeof *time, time, NULL) == CL_SUCCESS;
}

bool gg_cl_event_span(cl_event event, struct gg_cl_span *span)
{
    /* Older rusticl answers 2 and 3 for every command. */
    return ask_time(event, CL_PROFILING_COMMAND_START, &span->start) &&
           ask_time(event, CL_PROFILING_COMMAND_END, &span->end) && span->start > 3 &&
           span->end >= span->start;
}

static cl_int error_of(cl_event event)
{
    struct gg_cl_stand_in *stand_in =
        some_launch_failed ? gg_registry_find(&stand_ins, event) : NULL;
    cl_int error = stand_in ? stand_in->error : CL_SUCCESS;
    gg_record_unref(stand_in);
    return error;
}

bool gg_cl_any_launch_failed(cl_uint count, const cl_event *events)
{
    for (cl_uint i = 0; i < count; i++)
        if (error_of(events[i]))
            return true;
    return false;
}

static struct gg_cl_queue *queue_of(cl_event event)
{
    cl_command_queue handle = NULL;
    gg_real.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof handle, &handle, NULL);
    return gg_cl_queue_find(handle);
}

/* A program that only polls, and not the launch itself, must hear of a failed slice too. */
static cl_int error_at_or_before(cl_event event)
{
    cl_int error = error_of(event);
    struct gg_cl_queue *queue = !error && some_launch_failed ? queue_of(event) : NULL;
    if (queue)
        error = queue->failure;
    gg_record_unref(queue);
    return error;
}

GG_CL_FOLLOW_HOLDS(Event, cl_event, &stand_ins)

GG_EXPORT cl_int clGetEventInfo(cl_event event, cl_event_info what, size_t size, void *value,
                                size_t *size_needed)
{
    GG_CL_ENTER(clGetEventInfo, event, what, size, value, size_needed);
    cl_int status = gg_real.clGetEventInfo(event, what, size, value, size_needed);
    cl_int *stage = value;
    if (!status && what == CL_EVENT_COMMAND_EXECUTION_STATUS && stage && *stage == CL_COMPLETE)
        *stage = error_at_or_before(event);
    return status;
}

static cl_int wait_for(cl_uint count, const cl_event *events)
{
    cl_int status = gg_real.clWaitForEvents(count, events);
    if (status != CL_SUCCESS || !some_launch_failed)
        return status;
    bool failed = gg_cl_any_launch_failed(count, events);
    for (cl_uint i = 0; i < count; i++) {
        struct gg_cl_queue *queue = queue_of(events[i]);
        failed |= queue && atomic_exchange(&queue->failure, CL_SUCCESS) != CL_SUCCESS;
        gg_record_unref(queue);
    }
    return failed ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS;
}

GG_EXPORT cl_int clWaitForEvents(cl_uint count, const cl_event *events)
{
    GG_CL_ENTER(clWaitForEvents, count, events);
    cl_int status = wait_for(count, events);
    gg_cl_explain_wait(count, events, status);
    return status;
}

struct relay {
    struct gg_cl_stand_in *stand_in;
    gg_cl_event_callback callback;
    void *data;
};

/* The program may have released the event, and still ask for its times from the callback. */
static void CL_CALLBACK relay_completion(cl_event event, cl_int status, void *allocated)
{
    struct relay relay = *(struct relay *)allocated;
    free(allocated);
    cl_int error = relay.stand_in->error;
    relay.callback(event, status == CL_COMPLETE ? error : status, relay.data);
    gg_registry_drop(&stand_ins, event);
    gg_record_unref(relay.stand_in);
}

GG_EXPORT cl_int clSetEventCallback(cl_event event, cl_int stage, gg_cl_event_callback callback,
                                    void *data)
{
    GG_CL_ENTER(clSetEventCallback, event, stage, callback, data);
    struct gg_cl_stand_in *stand_in =
        callback && stage == CL_COMPLETE ? gg_registry_find(&stand_ins, event) : NULL;
    struct relay *relay = stand_in ? malloc(sizeof *relay) : NULL;
    if (relay) {
        *relay = (struct relay){stand_in, callback, data};
        gg_registry_hold(&stand_ins, event);
        if (gg_real.clSetEventCallback(event, stage, relay_completion, relay) == CL_SUCCESS)
            return CL_SUCCESS;
        gg_registry_drop(&stand_ins, event);
        free(relay);
    }
    gg_record_unref(stand_in);
    return gg_real.clSetEventCallback(event, stage, callback, data);
}

static bool times_are_hidden(cl_event event)
{
    struct gg_cl_queue *queue = queue_of(event);
    bool hidden = queue && gg_cl_must_hide_times(queue);
    gg_record_unref(queue);
    return hidden;
}

static cl_ulong time_of_slices(const struct gg_cl_stand_in *stand_in, cl_profiling_info what,
                               cl_ulong drivers)
{
    cl_ulong start = stand_in->start;
    if (!start)
        return drivers;
    if (what == CL_PROFILING_COMMAND_QUEUED || what == CL_PROFILING_COMMAND_SUBMIT)
        return drivers < start ? drivers : start;
    return what == CL_PROFILING_COMMAND_START ? start : stand_in->end;
}

GG_EXPORT cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info what, size_t size,
                                         void *value, size_t *size_needed)
{
    GG_CL_ENTER(clGetEventProfilingInfo, event, what, size, value, size_needed);
    if (event && times_are_hidden(event))
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    cl_int status = gg_real.clGetEventProfilingInfo(event, what, size, value, size_needed);
    bool is_time = what >= CL_PROFILING_COMMAND_QUEUED && what <= CL_PROFILING_COMMAND_COMPLETE;
    struct gg_cl_stand_in *stand_in =
        !status && value && is_time ? gg_registry_find(&stand_ins, event) : NULL;
    if (stand_in)
        *(cl_ulong *)value = time_of_slices(stand_in, what, *(cl_ulong *)value);
    gg_record_unref(stand_in);
    return status;
}
