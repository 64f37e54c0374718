#include "interpose/opencl/timer.h"

#include "host/clock.h"
#include "interpose/collector.h"
#include "interpose/guard.h"
#include "interpose/real.h"
#include "policy/numbers.h"

#include <stdlib.h>
#include <string.h>

/* A failed command may never call back. */
#define CALLBACK_PATIENCE_NS (250 * GG_MS)

struct timer {
    struct gg_pending pending;
    cl_event event;
    struct gg_cl_device *device;
    atomic_uint owners; /* the collector, and each callback that is still to come */
    _Atomic uint64_t began_ns, ended_ns; /* wall clock; set by the callbacks */
    struct gg_launch launch;
    char kernel[];
};

struct gg_outcome gg_cl_outcome_of(cl_event event, cl_int status, uint64_t submitted_ns)
{
    struct gg_cl_span span;
    cl_ulong queued;
    if (status != CL_COMPLETE)
        return gg_whole_outcome(status < 0 ? status : 0, 0, GG_UNMEASURED);
    if (!gg_cl_event_span(event, &span)) {
        uint64_t now_ns = gg_wall_ns();
        struct gg_outcome outcome =
            gg_whole_outcome(0, 0, now_ns > submitted_ns ? now_ns - submitted_ns : 0);
        outcome.host_clock = true;
        return outcome;
    }
    bool placed = !gg_real.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_QUEUED,
                                                   sizeof queued, &queued, NULL) &&
                  queued && queued <= span.start;
    return gg_whole_outcome(0, placed ? submitted_ns + (span.start - queued) : 0,
                            span.end - span.start);
}

static void let_go(struct timer *timer)
{
    if (timer->owners == 1 || atomic_fetch_sub(&timer->owners, 1) == 1)
        free(timer);
}

static void CL_CALLBACK note_start(cl_event event, cl_int status, void *data)
{
    (void)event, (void)status;
    struct timer *timer = data;
    timer->began_ns = gg_wall_ns();
    let_go(timer);
}

static void CL_CALLBACK note_end(cl_event event, cl_int status, void *data)
{
    (void)event;
    struct timer *timer = data;
    if (status == CL_COMPLETE)
        timer->ended_ns = gg_wall_ns();
    let_go(timer);
}

static void ask_for_callback(struct timer *timer, cl_int stage, gg_cl_event_callback callback)
{
    timer->owners++;
    if (gg_real.clSetEventCallback(timer->event, stage, callback, timer) != CL_SUCCESS)
        timer->owners--;
}

/* Older rusticl has no timestamps, and locks an event while the program's callbacks run. So ours,
 * which comes before those, notes the time, and we ask the event nothing. */
static void ask_for_callbacks(struct timer *timer, const struct gg_cl_queue *queue)
{
    bool for_both = !queue->is_profiled && gg_cl_calls_back_promptly(queue->device);
    if (for_both)
        ask_for_callback(timer, CL_RUNNING, note_start);
    /* It was running already. */
    if (timer->began_ns)
        timer->began_ns = timer->launch.submitted_ns;
    if (for_both || queue->device->is_rusticl)
        ask_for_callback(timer, CL_COMPLETE, note_end);
    /* It is over already, so a stall of this thread would pass for its length. */
    if (timer->ended_ns)
        timer->began_ns = 0;
}

static cl_int status_of(const struct timer *timer, bool last)
{
    if (timer->ended_ns && timer->device->is_rusticl)
        return CL_COMPLETE;
    if (!timer->ended_ns && timer->owners > 1 && !last &&
        gg_wall_ns() - timer->launch.submitted_ns < CALLBACK_PATIENCE_NS)
        return CL_RUNNING;
    return gg_cl_event_status(timer->event);
}

static uint64_t end_of(const struct timer *timer)
{
    return timer->ended_ns ? timer->ended_ns : gg_wall_ns();
}

/* A launch began no earlier than the one before it ended. */
static uint64_t host_clock_ns(const struct timer *timer)
{
    uint64_t end_ns = end_of(timer);
    uint64_t start_ns = gg_max(timer->launch.submitted_ns, timer->device->last_end_ns);
    timer->device->last_end_ns = gg_max(end_ns, timer->device->last_end_ns);
    return end_ns - gg_min(end_ns, start_ns);
}

static struct gg_outcome outcome_of(const struct timer *timer, cl_int status)
{
    uint64_t began_ns = timer->began_ns;
    uint64_t ended_ns = began_ns && status == CL_COMPLETE ? end_of(timer) : 0;
    if (ended_ns > began_ns)
        return gg_whole_outcome(0, began_ns, ended_ns - began_ns);
    struct gg_outcome outcome = gg_cl_outcome_of(timer->event, status, timer->launch.submitted_ns);
    if (outcome.host_clock)
        outcome.device_ns = outcome.longest_slice_ns = host_clock_ns(timer);
    return outcome;
}

static bool settle(struct gg_pending *pending, bool last)
{
    struct timer *timer = (struct timer *)pending;
    cl_int status = status_of(timer, last);
    if (status > CL_COMPLETE && !last)
        return false;
    struct gg_outcome outcome = outcome_of(timer, status);
    gg_finish_whole(&timer->launch, &outcome);
    /* At exit this could be the release that tears down a context, in a half-destroyed driver. */
    if (!last)
        gg_real.clReleaseEvent(timer->event);
    let_go(timer);
    return true;
}

void gg_cl_time(struct gg_launch *launch, const struct gg_cl_queue *queue, cl_event event)
{
    size_t name_size = strlen(launch->kernel) + 1;
    struct timer *timer = malloc(sizeof *timer + name_size);
    if (!timer) {
        struct gg_outcome outcome = gg_whole_outcome(0, 0, GG_UNMEASURED);
        gg_finish_whole(launch, &outcome);
        gg_real.clReleaseEvent(event);
        return;
    }
    timer->pending = (struct gg_pending){.settle = settle, .order = queue->in_order ? queue : NULL};
    timer->event = event;
    timer->device = queue->device;
    atomic_init(&timer->owners, 1);
    atomic_init(&timer->began_ns, 0);
    atomic_init(&timer->ended_ns, 0);
    timer->launch = *launch;
    timer->launch.kernel = memcpy(timer->kernel, launch->kernel, name_size);
    ask_for_callbacks(timer, queue);
    gg_collector_add(&timer->pending);
}
