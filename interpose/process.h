/* The library's life in its host process: a lazy start, threads, fork and exit. */
#ifndef GG_INTERPOSE_PROCESS_H
#define GG_INTERPOSE_PROCESS_H

#include "interpose/active_settings.h"

/* Every hook calls this first. It starts the library if need be. False means that the hook must
 * only forward its call: we are in a forked child, whose locks and threads are not its own. */
bool gg_enter(void);
bool gg_is_forked(void);
/* Between gpuguard_exempt_begin and gpuguard_exempt_end. */
bool gg_thread_is_exempt(void);

/* Starts a thread that takes no signals. It counts as busy: exit waits, for a bounded time, until
 * it ends, idles or reaches a safe point, lest drivers be torn down under it. */
bool gg_spawn(void (*run)(void *), void *argument);
/* With no lock held: one of our own threads stops here while the process is exiting. */
void gg_safe_point(void);
bool gg_is_exiting(void);
/* Bracket a long wait of one of our threads. gg_idle_end is a safe point. */
void gg_idle_begin(void);
void gg_idle_end(void);

/* Called at exit, on any thread, once ours have stopped. If the main thread exits, a first call
 * comes before all exit handlers, and may wait briefly. The `last` call comes before the summary,
 * and again if the program's own exit handlers use the GPU. It must not wait: a driver's threads
 * are by then running without its compiler's globals, and crash if given the time. */
typedef void (*gg_exit_handler)(bool last);
/* Repeats are ignored. */
void gg_at_exit(gg_exit_handler handler);

#endif
