/* Which launches go to the partition of RESERVE, and sending whole ones there. */
#ifndef GG_CUDA_CONFINE_H
#define GG_CUDA_CONFINE_H

#include "interpose/cuda/launch.h"

/* Sets the launch's confined_units, unless it may need the whole device. */
void gg_cuda_consider_confining(struct gg_cuda_job *job);
/* Makes the call in the partition if it can. The thread must have taken the stream's turn. */
CUresult gg_cuda_forward_confined(const struct gg_cuda_job *job);

#endif
