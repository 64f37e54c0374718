/* Runs a job that is ready on private queues: in slices if it can, else whole. */
#ifndef GG_OPENCL_SLICES_H
#define GG_OPENCL_SLICES_H

#include "interpose/opencl/job.h"

/* Waits until it has ended, reports it, and returns its error. */
cl_int gg_cl_run(struct gg_cl_job *job, cl_command_queue private_queue);

#endif
