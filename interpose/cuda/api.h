/* The CUDA driver's declarations. */
#ifndef GG_CUDA_API_H
#define GG_CUDA_API_H

#include <cuda.h>

#endif
