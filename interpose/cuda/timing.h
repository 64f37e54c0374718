/* Times a launch that nobody waits for, and reports it through the collector. */
#ifndef GG_CUDA_TIMING_H
#define GG_CUDA_TIMING_H

#include "interpose/cuda/launch.h"

struct gg_cuda_timing;

/* Bracket the submission. The first may give NULL, and the second then reports without a time. */
struct gg_cuda_timing *gg_cuda_timing_start(const struct gg_cuda_job *job);
void gg_cuda_timing_stop(struct gg_cuda_timing *timing, struct gg_cuda_job *job, CUresult result,
                         unsigned slices);

#endif
