/* A submitter marks its seat and then looks for splitters; a splitter counts itself and then looks
 * at the seats. Both use sequentially consistent atomics, so at least one sees the other. Those who
 * meet go in the order of their tickets. */
#include "interpose/cuda/turn.h"

#include "host/seldom.h"
#include "interpose/cuda/thread.h"

#include <pthread.h>

static atomic_uint splitters;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ticket_returned = PTHREAD_COND_INITIALIZER;
static uint64_t last_ticket;

static bool is_blocking(CUstream stream)
{
    unsigned flags = 0;
    if (!gg_cuda_is_default_stream(stream))
        GG_CU(cuStreamGetFlags, stream, &flags);
    return !(flags & CU_STREAM_NON_BLOCKING);
}

static bool are_ordered(struct gg_cuda_seat *ours, struct gg_cuda_seat *other, bool other_blocks)
{
    CUstream our_stream = ours->stream, other_stream = other->stream;
    if (ours == other || ours->context != other->context)
        return false;
    if (our_stream == CU_STREAM_LEGACY || other_stream == CU_STREAM_LEGACY)
        return ours->blocking && other_blocks;
    return our_stream == other_stream && our_stream != CU_STREAM_PER_THREAD;
}

static bool someone_is_ahead_locked(struct gg_cuda_seat *seat)
{
    for (struct gg_cuda_thread *thread = gg_cuda_all_threads(); thread; thread = thread->next) {
        struct gg_cuda_seat *other = &thread->seat;
        if (other->ticket && other->ticket < seat->ticket &&
            are_ordered(seat, other, other->blocking))
            return true;
    }
    return false;
}

static void queue_up(struct gg_cuda_seat *seat)
{
    bool blocking = is_blocking(seat->stream);
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&lock);
    seat->blocking = blocking;
    seat->ticket = ++last_ticket;
    while (someone_is_ahead_locked(seat))
        pthread_cond_wait(&ticket_returned, &lock);
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancel_state, NULL);
}

static void return_ticket(struct gg_cuda_seat *seat)
{
    pthread_mutex_lock(&lock);
    seat->ticket = 0;
    pthread_cond_broadcast(&ticket_returned);
    pthread_mutex_unlock(&lock);
}

/* The thread's seat, unless it is in use already. */
static struct gg_cuda_seat *sit_down(CUcontext context, CUstream stream)
{
    struct gg_cuda_thread *thread = gg_cuda_this_thread();
    if (!thread || thread->seat.depth++)
        return NULL;
    atomic_store_explicit(&thread->seat.context, context, memory_order_release);
    atomic_store_explicit(&thread->seat.stream, stream, memory_order_release);
    return &thread->seat;
}

static struct gg_cuda_seat *stand_up(void)
{
    struct gg_cuda_thread *thread = gg_cuda_this_thread();
    return thread && thread->seat.depth && !--thread->seat.depth ? &thread->seat : NULL;
}

GG_SELDOM static void give_way_to_splitters(struct gg_cuda_seat *seat)
{
    atomic_fetch_add(&seat->calls, 1);
    queue_up(seat);
    atomic_fetch_add(&seat->calls, 1);
    return_ticket(seat);
}

void gg_cuda_submission_begin(CUcontext context, CUstream stream)
{
    struct gg_cuda_seat *seat = sit_down(context, stream);
    if (!seat)
        return;
    atomic_fetch_add(&seat->calls, 1);
    if (atomic_load(&splitters))
        give_way_to_splitters(seat);
}

void gg_cuda_submission_end(void)
{
    struct gg_cuda_seat *seat = stand_up();
    if (!seat)
        return;
    unsigned calls = atomic_load_explicit(&seat->calls, memory_order_relaxed);
    atomic_store_explicit(&seat->calls, calls + 1, memory_order_release);
}

/* Waits for calls that began before they could see us. Their streams may be gone by now, so we do
 * not ask whether those are blocking. */
static bool outwait_submitters(struct gg_cuda_seat *seat)
{
    uint64_t start = gg_now_ns();
    for (struct gg_cuda_thread *thread = gg_cuda_all_threads(); thread; thread = thread->next) {
        struct gg_cuda_seat *other = &thread->seat;
        unsigned calls = atomic_load(&other->calls);
        if (calls % 2 == 0 || !are_ordered(seat, other, true))
            continue;
        while (atomic_load(&other->calls) == calls) {
            uint64_t waited = gg_now_ns() - start;
            if (waited > GG_CUDA_PATIENCE_NS)
                return false;
            gg_pause_between_polls(waited);
        }
    }
    return true;
}

bool gg_cuda_turn_take(CUcontext context, CUstream stream)
{
    struct gg_cuda_seat *seat = sit_down(context, stream);
    if (!seat) {
        stand_up();
        return false;
    }
    atomic_fetch_add(&splitters, 1);
    queue_up(seat);
    if (outwait_submitters(seat))
        return true;
    gg_cuda_turn_give_up();
    return false;
}

void gg_cuda_turn_give_up(void)
{
    struct gg_cuda_seat *seat = stand_up();
    if (!seat)
        return;
    return_ticket(seat);
    atomic_fetch_sub(&splitters, 1);
}
