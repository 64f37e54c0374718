#include "interpose/process.h"

#include "host/cache.h"
#include "host/clock.h"
#include "host/seldom.h"
#include "interpose/threads.h"
#include "policy/cost.h"
#include "report/message.h"
#include "report/report.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How long exit waits for our threads: a large program's rebuild cannot be interrupted. */
#define STOP_WAIT_NS (30 * GG_SECOND)
#define WIND_UP_WAIT_NS (10 * GG_SECOND)
#define WAIT_IN_HANDLER_NS (2 * GG_SECOND)
/* Those waits are counted in these, so that time spent suspended does not use them up. */
#define TICK_NS (100 * GG_MS)
/* A process still here after this long is waiting for work that only our threads can finish. */
#define PARKED_NS (2 * GG_SECOND)

enum { MOST_EXIT_HANDLERS = 4 };
enum phase { UNSTARTED, RUNNING, EXITING, FORKED };

/* glibc runs these destructors before any exit handler. */
extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *) __attribute__((weak));
extern void *__dso_handle;

static _Atomic enum phase phase;
static pid_t our_pid;
/* Every hook reads it, and this model spares a call. */
static _Thread_local bool thread_has_entered __attribute__((tls_model("initial-exec")));
static _Thread_local bool thread_is_exiting, thread_is_ours;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    unsigned busy_threads, exit_tasks;
    bool finished;
    bool gave_up; /* on a thread that is stuck */
    _Atomic gg_exit_handler handlers[MOST_EXIT_HANDLERS];
} life = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

/* False once the deadline has passed. */
static bool wait_for_change(uint64_t deadline_ns)
{
    struct timespec deadline = gg_timespec(deadline_ns);
    return pthread_cond_clockwait(&life.changed, &life.lock, CLOCK_MONOTONIC, &deadline) == 0;
}

/* A raw clone skips the fork handlers. */
static bool is_our_process(void)
{
    return phase != FORKED && getpid() == our_pid;
}

static bool all_are_idle_locked(void)
{
    return !life.busy_threads;
}

static bool has_wound_up_locked(void)
{
    return !life.exit_tasks;
}

/* A signal is blocked while its handler runs. */
static bool seems_in_signal_handler(void)
{
    sigset_t blocked;
    struct sigaction action;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&blocked, number) == 1 && sigaction(number, NULL, &action) == 0 &&
            action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
            return true;
    return false;
}

static void await_locked(bool (*is_over)(void), uint64_t patience_ns)
{
    if (patience_ns > WAIT_IN_HANDLER_NS && !is_over() && seems_in_signal_handler())
        patience_ns = WAIT_IN_HANDLER_NS;
    for (uint64_t ticks = patience_ns / TICK_NS; ticks && !is_over();)
        ticks -= !wait_for_change(gg_now_ns() + TICK_NS);
    life.gave_up |= !is_over();
}

static void stop_threads(void)
{
    if (!is_our_process())
        return;
    thread_is_exiting = true;
    pthread_mutex_lock(&life.lock);
    phase = EXITING;
    await_locked(all_are_idle_locked, life.gave_up ? 0 : STOP_WAIT_NS);
    pthread_mutex_unlock(&life.lock);
}

static void call_handlers(bool last)
{
    for (size_t i = 0; i < MOST_EXIT_HANDLERS && life.handlers[i]; i++)
        life.handlers[i](last);
}

static void end_exit_task(void)
{
    pthread_mutex_lock(&life.lock);
    life.exit_tasks--;
    pthread_cond_broadcast(&life.changed);
    pthread_mutex_unlock(&life.lock);
}

/* Exit may be called from a signal handler or a callback, with a lock of ours or the driver's held.
 * So what needs those locks runs on a thread that we can abandon. */
static void run_exit_task(void (*task)(void *))
{
    pthread_mutex_lock(&life.lock);
    life.exit_tasks++;
    pthread_mutex_unlock(&life.lock);
    if (gg_thread_start(task, NULL) != 0)
        task(NULL);
    pthread_mutex_lock(&life.lock);
    await_locked(has_wound_up_locked, life.gave_up ? GG_SECOND : WIND_UP_WAIT_NS);
    pthread_mutex_unlock(&life.lock);
}

static void wind_down(void *unused)
{
    (void)unused;
    call_handlers(false);
    end_exit_task();
}

static void begin_exit(void *unused)
{
    (void)unused;
    if (!is_our_process())
        return;
    stop_threads();
    if (life.handlers[0])
        run_exit_task(wind_down);
}

static void wind_up(void *unused)
{
    (void)unused;
    call_handlers(true);
    int error = gg_cost_store();
    if (error)
        gg_say_once(GG_INFO, "", "learned costs were not stored in %s: %s",
                    gg_active_settings()->cache, strerror(error));
    gg_report_finish();
    end_exit_task();
}

static void finish(void)
{
    if (!is_our_process())
        return;
    stop_threads();
    gg_report_flush();
    life.finished = true;
    run_exit_task(wind_up);
}

/* One of the program's exit handlers is using the GPU. Stop again when it returns. */
static void resume_threads(void)
{
    pthread_mutex_lock(&life.lock);
    phase = RUNNING;
    pthread_cond_broadcast(&life.changed);
    pthread_mutex_unlock(&life.lock);
    (void)atexit(life.finished ? finish : stop_threads);
}

static void mark_forked(void)
{
    phase = FORKED;
}

static void start(void)
{
    our_pid = getpid();
    pthread_atfork(NULL, NULL, mark_forked);
    gg_active_settings_fix();
    gg_cache_use(gg_active_settings()->cache);
    gg_report_start(gg_active_settings());
    (void)atexit(finish);
    phase = RUNNING;
}

GG_SELDOM static bool enter_slowly(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (phase == FORKED)
        return false;
    int saved_errno = errno;
    pthread_once(&once, start);
    /* Drivers' compilers register exit handlers later than ours, so theirs would run first. */
    if (!thread_has_entered && gettid() == our_pid && __cxa_thread_atexit_impl)
        __cxa_thread_atexit_impl(begin_exit, NULL, &__dso_handle);
    thread_has_entered = true;
    if (phase == EXITING && thread_is_exiting)
        resume_threads();
    errno = saved_errno;
    return true;
}

bool gg_enter(void)
{
    return (phase == RUNNING && thread_has_entered) || enter_slowly();
}

bool gg_is_forked(void)
{
    return phase == FORKED;
}

bool gg_is_exiting(void)
{
    return phase == EXITING;
}

void gg_idle_begin(void)
{
    pthread_mutex_lock(&life.lock);
    life.busy_threads--;
    pthread_cond_broadcast(&life.changed);
    pthread_mutex_unlock(&life.lock);
}

void gg_idle_end(void)
{
    pthread_mutex_lock(&life.lock);
    uint64_t deadline_ns = gg_now_ns() + PARKED_NS;
    while (phase == EXITING) {
        if (!wait_for_change(deadline_ns)) {
            phase = RUNNING;
            pthread_cond_broadcast(&life.changed);
        }
    }
    life.busy_threads++;
    pthread_mutex_unlock(&life.lock);
}

void gg_safe_point(void)
{
    if (phase != EXITING || !thread_is_ours)
        return;
    gg_idle_begin();
    gg_idle_end();
}

void gg_at_exit(gg_exit_handler handler)
{
    pthread_mutex_lock(&life.lock);
    size_t i = 0;
    while (i < MOST_EXIT_HANDLERS && life.handlers[i] && life.handlers[i] != handler)
        i++;
    if (i < MOST_EXIT_HANDLERS && !life.handlers[i])
        life.handlers[i] = handler;
    pthread_mutex_unlock(&life.lock);
}

struct errand {
    void (*run)(void *);
    void *argument;
};

static void run_errand(void *allocated)
{
    struct errand errand = *(struct errand *)allocated;
    free(allocated);
    thread_is_ours = true;
    errand.run(errand.argument);
    gg_idle_begin();
}

bool gg_spawn(void (*run)(void *), void *argument)
{
    struct errand *errand = malloc(sizeof *errand);
    if (!errand)
        return false;
    *errand = (struct errand){run, argument};
    /* Busy from now, since the driver may already have work that only this thread watches. */
    pthread_mutex_lock(&life.lock);
    life.busy_threads++;
    pthread_mutex_unlock(&life.lock);
    int error = gg_thread_start(run_errand, errand);
    if (error) {
        gg_idle_begin();
        free(errand);
        gg_say_once(GG_WARN, "", "cannot start a thread (%s), so launches run whole and untimed",
                    strerror(error));
    }
    return !error;
}
