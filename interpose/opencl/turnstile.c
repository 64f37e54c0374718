#include "interpose/opencl/turnstile.h"

#include "host/clock.h"

/* The thread inside may be waiting for a user event that this one is about to set. */
#define PATIENCE_NS GG_SECOND

static void note_user(struct gg_cl_queue *queue)
{
    static _Thread_local char this_thread __attribute__((tls_model("initial-exec")));
    const void *first = queue->first_user;
    if (first == &this_thread || queue->is_shared)
        return;
    if (first || !atomic_compare_exchange_strong(&queue->first_user, &first, &this_thread))
        queue->is_shared = true;
}

bool gg_cl_turnstile_enter(struct gg_cl_queue *queue)
{
    note_user(queue);
    return pthread_rwlock_rdlock(&queue->turnstile) == 0;
}

bool gg_cl_turnstile_enter_alone(struct gg_cl_queue *queue)
{
    note_user(queue);
    struct timespec deadline = gg_timespec(gg_wall_ns() + PATIENCE_NS);
    return pthread_rwlock_timedwrlock(&queue->turnstile, &deadline) == 0;
}

void gg_cl_turnstile_leave(struct gg_cl_queue *queue)
{
    pthread_rwlock_unlock(&queue->turnstile);
}

bool gg_cl_turnstile_is_contested(const struct gg_cl_queue *queue)
{
    return queue->is_shared || queue->unfinished_jobs;
}
