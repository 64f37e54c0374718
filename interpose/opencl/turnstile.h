/* Keeps other threads' commands from landing in the middle of a split launch. */
#ifndef GG_OPENCL_TURNSTILE_H
#define GG_OPENCL_TURNSTILE_H

#include "interpose/opencl/queue.h"

/* For an ordinary command. False if this thread is inside a split launch of its own, called back by
 * the driver; it then must not leave. */
bool gg_cl_turnstile_enter(struct gg_cl_queue *queue);
/* For a split launch. False if another thread stays inside for too long. */
bool gg_cl_turnstile_enter_alone(struct gg_cl_queue *queue);
void gg_cl_turnstile_leave(struct gg_cl_queue *queue);
/* Whether a command that blocks should do its waiting after it has left. */
bool gg_cl_turnstile_is_contested(const struct gg_cl_queue *queue);

#endif
