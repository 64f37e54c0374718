/* What keeps a kernel whole. */
#ifndef GG_CUDA_IMAGE_HAZARDS_H
#define GG_CUDA_IMAGE_HAZARDS_H

#include "interpose/cuda/image/kernel.h"

/* The first hazard found, or GG_IMAGE_OK. */
enum gg_image_status gg_kernel_hazard(const struct gg_kernel_parts *kernel);

#endif
