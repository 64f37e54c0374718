/* What we keep for each thread of the program. A record is never freed: a later thread takes it
 * over, so others may read it without a lock. */
#ifndef GG_CUDA_THREAD_H
#define GG_CUDA_THREAD_H

#include "interpose/cuda/driver.h"

#include <stdatomic.h>

/* A thread's place at a stream: see turn.c. */
struct gg_cuda_seat {
    atomic_uint calls; /* odd while the thread is submitting */
    _Atomic(CUcontext) context;
    _Atomic(CUstream) stream;
    unsigned depth;  /* a profiler's callback may call the driver from within a call */
    uint64_t ticket; /* while it waits or splits; under the lock of turn.c, as is the next */
    bool blocking;   /* its stream is ordered with the legacy stream */
};

/* See stream.h. */
struct gg_cuda_last_stream {
    CUstream stream;
    CUcontext context;
    uint64_t generation;
};

struct gg_cuda_thread {
    _Alignas(64) struct gg_cuda_seat seat;
    struct gg_cuda_last_stream last_stream;
    struct gg_cuda_recent *recent;       /* see kernel.c */
    const struct gg_device *last_device; /* that it launched on */
    uint64_t switched_ns;                /* when that last changed, or 0 */
    bool launching;
    atomic_bool taken;
    struct gg_cuda_thread *next;
};

extern _Thread_local struct gg_cuda_thread *gg_cuda_own_thread
    __attribute__((tls_model("initial-exec")));
struct gg_cuda_thread *gg_cuda_adopt_thread(void);

/* NULL if memory ran out. */
static inline struct gg_cuda_thread *gg_cuda_this_thread(void)
{
    return gg_cuda_own_thread ? gg_cuda_own_thread : gg_cuda_adopt_thread();
}

struct gg_cuda_thread *gg_cuda_all_threads(void);

/* Tells streams apart, though all threads' default ones have one handle. `stream` is never NULL. */
static inline const void *gg_cuda_line_of(CUstream stream)
{
    return stream == CU_STREAM_PER_THREAD ? (const void *)gg_cuda_this_thread() : stream;
}

#endif
