/* GPUGUARD_SYNC's wait, after a launch was accepted. */
#ifndef GG_CUDA_SYNC_H
#define GG_CUDA_SYNC_H

#include "interpose/cuda/launch.h"

void gg_cuda_sync(const struct gg_cuda_job *job);

#endif
