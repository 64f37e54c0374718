/* Times launches that run whole. */
#ifndef GG_OPENCL_TIMER_H
#define GG_OPENCL_TIMER_H

#include "interpose/opencl/event.h"
#include "interpose/opencl/queue.h"

/* Takes over one reference to `event`, and reports the launch when it has ended. */
void gg_cl_time(struct gg_launch *launch, const struct gg_cl_queue *queue, cl_event event);
/* Of an event that has ended with `status`, and was enqueued at `submitted_ns` on the wall clock.
 */
struct gg_outcome gg_cl_outcome_of(cl_event event, cl_int status, uint64_t submitted_ns);

#endif
