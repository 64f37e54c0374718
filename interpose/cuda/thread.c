#include "interpose/cuda/thread.h"

#include <pthread.h>
#include <stdlib.h>

static _Atomic(struct gg_cuda_thread *) threads;
_Thread_local struct gg_cuda_thread *gg_cuda_own_thread __attribute__((tls_model("initial-exec")));
static pthread_key_t exit_key;
static bool has_exit_key;

static void on_thread_exit(void *record)
{
    struct gg_cuda_thread *thread = record;
    gg_cuda_own_thread = NULL;
    thread->last_device = NULL;
    thread->switched_ns = 0;
    atomic_store(&thread->taken, false);
}

static void make_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

static struct gg_cuda_thread *take_record(void)
{
    for (struct gg_cuda_thread *old = gg_cuda_all_threads(); old; old = old->next)
        if (!atomic_exchange(&old->taken, true))
            return old;
    struct gg_cuda_thread *thread = aligned_alloc(_Alignof(struct gg_cuda_thread), sizeof *thread);
    if (!thread)
        return NULL;
    *thread = (struct gg_cuda_thread){.taken = true, .next = gg_cuda_all_threads()};
    while (!atomic_compare_exchange_weak(&threads, &thread->next, thread))
        continue;
    return thread;
}

struct gg_cuda_thread *gg_cuda_adopt_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, make_exit_key);
    gg_cuda_own_thread = take_record();
    if (has_exit_key)
        pthread_setspecific(exit_key, gg_cuda_own_thread);
    return gg_cuda_own_thread;
}

struct gg_cuda_thread *gg_cuda_all_threads(void)
{
    return atomic_load(&threads);
}
