#include "interpose/opencl/timer.h"

#include "host/clock.h"
#include "interpose/collector.h"
#include "interpose/guard.h"
#include "interpose/real.h"

#include <stdlib.h>
#include <string.h>

struct timer {
    struct gg_pending pending;
    cl_event event;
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

static bool settle(struct gg_pending *pending, bool last)
{
    struct timer *timer = (struct timer *)pending;
    cl_int status = gg_cl_event_status(timer->event);
    if (status > CL_COMPLETE && !last)
        return false;
    struct gg_outcome outcome = gg_cl_outcome_of(timer->event, status, timer->launch.submitted_ns);
    gg_finish_whole(&timer->launch, &outcome);
    /* At exit this could be the release that tears down a context, in a half-destroyed driver. */
    if (!last)
        gg_real.clReleaseEvent(timer->event);
    free(timer);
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
    timer->launch = *launch;
    timer->launch.kernel = memcpy(timer->kernel, launch->kernel, name_size);
    gg_collector_add(&timer->pending);
}
