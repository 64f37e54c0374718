/* Threads that the program does not notice. */
#ifndef GG_INTERPOSE_THREADS_H
#define GG_INTERPOSE_THREADS_H

/* Nobody need join it. Returns 0 or an errno value, and keeps errno. */
int gg_thread_start(void (*run)(void *), void *argument);

#endif
