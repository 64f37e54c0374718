/* GPUGUARD_SYNC: waits after each launch, so that an error names its kernel. */
#ifndef GG_OPENCL_SYNC_H
#define GG_OPENCL_SYNC_H

#include "interpose/opencl/request.h"

typedef cl_int gg_cl_launcher(const struct gg_cl_request *request);

/* Returns what `launch` does. The wait is bounded: the launch may be waiting for this thread. */
cl_int gg_cl_launch_and_wait(gg_cl_launcher *launch, const struct gg_cl_request *request);

#endif
