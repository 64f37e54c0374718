/* Keeps other threads' work from coming between the slices of a launch, where it would meet half
 * a kernel's output. While no launch is being split, it costs a thread one atomic exchange. */
#ifndef GG_CUDA_TURN_H
#define GG_CUDA_TURN_H

#include "interpose/cuda/driver.h"

/* Bracket a call that submits work. Waits for any split launch that is ordered with `stream`. */
void gg_cuda_submission_begin(CUcontext context, CUstream stream);
void gg_cuda_submission_end(void);

/* Takes the stream for a split launch. False if another thread's call on it does not return. */
bool gg_cuda_turn_take(CUcontext context, CUstream stream);
void gg_cuda_turn_give_up(void);

#endif
