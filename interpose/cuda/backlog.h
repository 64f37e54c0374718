/* A launch blocks once its stream holds a thousand or so commands, and our events count. If the
 * stream is waiting for the program, that is a hang. So only a few dozen timed launches are let
 * into a stream at a time. */
#ifndef GG_CUDA_BACKLOG_H
#define GG_CUDA_BACKLOG_H

#include "interpose/cuda/driver.h"

#include <pthread.h>

struct gg_cuda_job;

enum { GG_CUDA_MILESTONES = 2 };

/* Of one stream. Zeroed, it is ready. */
struct gg_cuda_backlog {
    pthread_mutex_t lock;
    CUevent milestones[GG_CUDA_MILESTONES]; /* a ring; they go with the context */
    unsigned oldest;
    unsigned launches; /* since the newest milestone */
    unsigned stalls;
    bool is_stalled;
};

/* Whether the launch may be timed. Waits for room, but not for a stream that stands still. */
bool gg_cuda_backlog_admit(const struct gg_cuda_job *job);

#endif
