/* The devices that the program has launched on. A record lives as long as the process. */
#ifndef GG_CUDA_DEVICE_H
#define GG_CUDA_DEVICE_H

#include "interpose/cuda/driver.h"
#include "interpose/cuda/timestamp_cost.h"

#include <pthread.h>

struct gg_cuda_device {
    struct gg_device common;
    CUdevice handle;
    unsigned capability; /* 90 for 9.0 */
    unsigned most_blocks[3];
    unsigned hardware_queues;         /* that a context's streams share */
    pthread_mutex_t lock;             /* guards the two lists */
    struct gg_cuda_check *checks;     /* see compile.c */
    struct gg_cuda_verdict *verdicts; /* see self_test.c */
    struct gg_cuda_timestamp_cost timestamp_cost;
    struct gg_cuda_device *next;
};

/* NULL if the driver does not answer, or memory ran out. */
struct gg_cuda_device *gg_cuda_device_for(CUdevice handle);

#endif
