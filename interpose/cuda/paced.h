/* Feeds slices one at a time from the program's thread, which returns once the last is submitted.
 * A worker could not do it: while the program's stream was held for it, many of the program's
 * calls would block it inside the driver. */
#ifndef GG_CUDA_PACED_H
#define GG_CUDA_PACED_H

#include "interpose/cuda/slice.h"

/* Call it within a gg_cuda_scope, with the turn taken and the stream's earlier work finished.
 * False if no block has run, so that the launch can still go whole. */
bool gg_cuda_run_paced(const struct gg_cuda_job *job, struct gg_cuda_slicing *slicing,
                       struct gg_cutting cutting, CUresult *result);

#endif
