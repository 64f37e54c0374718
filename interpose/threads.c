/* The stacks are our own. In a forked child, the C library puts those that it made into a cache,
 * and unmaps what overflows. Ours could push out those of a driver's threads, which its exit
 * handler then joins. */
#include "interpose/threads.h"

#include "policy/numbers.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

/* A driver's compiler runs on it. The guard is a whole page on every system. */
enum { LEAST_STACK = 8 << 20, GUARD = 64 << 10 };

struct thread {
    void (*run)(void *);
    void *argument;
    pthread_t id;
    char *memory;
    size_t size;
    struct thread *next;
};

/* Taken with signals blocked, since a handler may call exit, which starts a thread. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct thread *threads;

static void dispose(struct thread *thread)
{
    if (thread)
        munmap(thread->memory, thread->size);
    free(thread);
}

/* Gives one thread that has ended, and disposes of the others. */
static struct thread *reap_locked(void)
{
    struct thread *ended = NULL;
    for (struct thread **link = &threads, *thread; (thread = *link);) {
        if (pthread_tryjoin_np(thread->id, NULL) != 0) {
            link = &thread->next;
            continue;
        }
        *link = thread->next;
        dispose(ended);
        ended = thread;
    }
    return ended;
}

static struct thread *new_thread(const pthread_attr_t *defaults)
{
    struct thread *thread = calloc(1, sizeof *thread);
    if (!thread)
        return NULL;
    pthread_attr_getstacksize(defaults, &thread->size);
    thread->size = gg_max(thread->size, LEAST_STACK) + GUARD;
    thread->memory = mmap(NULL, thread->size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (thread->memory == MAP_FAILED) {
        free(thread);
        return NULL;
    }
    mprotect(thread->memory, GUARD, PROT_NONE);
    return thread;
}

static void *enter(void *record)
{
    const struct thread *thread = record;
    pthread_setname_np(pthread_self(), "gpuguard");
    thread->run(thread->argument);
    return NULL;
}

static int start_locked(pthread_attr_t *attributes, void (*run)(void *), void *argument)
{
    struct thread *thread = reap_locked();
    if (!thread && !(thread = new_thread(attributes)))
        return ENOMEM;
    thread->run = run;
    thread->argument = argument;
    pthread_attr_setstack(attributes, thread->memory + GUARD, thread->size - GUARD);
    int error = pthread_create(&thread->id, attributes, enter, thread);
    if (error) {
        dispose(thread);
        return error;
    }
    thread->next = threads;
    threads = thread;
    return 0;
}

/* A fault that is blocked kills the process, though a driver or the program has a handler. */
static sigset_t all_but_faults(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t set;
    sigfillset(&set);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&set, faults[i]);
    return set;
}

int gg_thread_start(void (*run)(void *), void *argument)
{
    int saved_errno = errno;
    sigset_t blocked = all_but_faults(), before;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_mutex_lock(&lock);
    int error = start_locked(&attributes, run, argument);
    pthread_mutex_unlock(&lock);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    errno = saved_errno;
    return error;
}
