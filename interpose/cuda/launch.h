/* The one way of every launch: describe it, let policy decide, then forward, time or split it. */
#ifndef GG_CUDA_LAUNCH_H
#define GG_CUDA_LAUNCH_H

#include "interpose/cuda/call.h"

/* A launch on its way through us. */
struct gg_cuda_job {
    const struct gg_cuda_call *call;
    struct gg_cuda_thread *thread;
    struct gg_cuda_kernel *kernel;
    CUstream stream;             /* never NULL */
    struct gg_cuda_queue *queue; /* once it is to be timed or split */
    struct gg_launch launch;
};

/* Returns what the driver would. Keeps errno. */
CUresult gg_cuda_launch(const struct gg_cuda_call *call);

#endif
