/* Runs a job that is ready on private queues: in slices if it can, else whole. */
#ifndef GG_OPENCL_SLICES_H
#define GG_OPENCL_SLICES_H

#include "interpose/opencl/job.h"

/* Exit waits this long for a submission of ours: a driver crashes if it is torn down while it
 * compiles one, even an empty kernel. */
#define GG_CL_EXIT_GRACE_NS GG_SECOND

/* Waits until it has ended, reports it, and returns its error. */
cl_int gg_cl_run(struct gg_cl_job *job, cl_command_queue private_queue);

#endif
