/* Runs a launch in slices, if it can be and the moment allows. */
#ifndef GG_CUDA_SPLIT_H
#define GG_CUDA_SPLIT_H

#include "interpose/cuda/launch.h"

/* False if it must go whole after all; job->launch then has the reason. */
bool gg_cuda_split(struct gg_cuda_job *job, CUresult *result);

#endif
