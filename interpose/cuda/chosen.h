/* The cubin that the driver runs for some code on a device. */
#ifndef GG_CUDA_CHOSEN_H
#define GG_CUDA_CHOSEN_H

#include "interpose/cuda/code.h"
#include "interpose/cuda/gated.h"

struct gg_cuda_chosen {
    struct gg_code code;
    struct gg_cubin *cubin;
    bool recompiled; /* from PTX: the same computation, but perhaps not the same instructions */
};

/* Call it within a gg_cuda_scope. Close `chosen` whatever it returns, while `code` lives. */
struct gg_cuda_refusal gg_cuda_chosen_open(struct gg_cuda_code *code,
                                           const struct gg_cuda_device *device,
                                           struct gg_cuda_chosen *chosen);
void gg_cuda_chosen_close(struct gg_cuda_chosen *chosen);

#endif
