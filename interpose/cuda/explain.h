/* Gathers from the driver what explains a failed call. Each function keeps errno. */
#ifndef GG_CUDA_EXPLAIN_H
#define GG_CUDA_EXPLAIN_H

#include "interpose/cuda/launch.h"

/* Stands for a stream among the suspects. `stream` is never NULL. */
static inline const void *gg_cuda_line_of(CUstream stream)
{
    return stream == CU_STREAM_PER_THREAD ? (const void *)gg_cuda_this_thread() : stream;
}

/* Before the launch is reported. */
void gg_cuda_explain_refusal(const struct gg_cuda_job *job, CUresult result);
/* After a launch was accepted: GPUGUARD_SYNC's wait. */
void gg_cuda_sync(struct gg_cuda_job *job);

/* These three accept any result, and pass over those that are not theirs. */

/* A call on `stream`; or, if that is NULL, in the current context. */
void gg_cuda_explain_call(const char *call, CUstream stream, CUresult result);
/* A load, from memory or else from a file, of code that the GPU cannot run. */
void gg_cuda_explain_load(const char *call, const void *image, const char *path, CUresult result);
/* The same, found out when `kernel` (which may be NULL) was asked of a handle. */
void gg_cuda_explain_lookup(const char *call, const void *handle, const char *kernel,
                            CUresult result);

#endif
