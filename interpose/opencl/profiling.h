/* The hooks that make the program's queues. They add profiling, which the program is not shown. */
#ifndef GG_OPENCL_PROFILING_H
#define GG_OPENCL_PROFILING_H

#include "interpose/opencl/queue.h"

/* Whether the queue's events would have no times, but for us. */
bool gg_cl_must_hide_times(const struct gg_cl_queue *queue);

#endif
