#include "interpose/opencl/job.h"

#include "host/io.h"
#include "interpose/insist.h"
#include "interpose/opencl/loans.h"
#include "interpose/opencl/route.h"
#include "interpose/opencl/turnstile.h"
#include "interpose/opencl/worker.h"
#include "interpose/opencl/workshop.h"
#include "interpose/real.h"

#include <stdlib.h>
#include <string.h>

static void release_event(cl_event event)
{
    if (event)
        gg_real.clReleaseEvent(event);
}

/* PoCL aborts if an event is released before the commands that depend on it have ended. */
static bool settle(struct gg_pending *pending, bool last)
{
    struct gg_cl_job *job = (struct gg_cl_job *)pending;
    cl_event latest = job->held ? job->held : job->ready;
    if (!last && latest && gg_cl_event_status(latest) > CL_COMPLETE)
        return false;
    if (!last) {
        release_event(job->held);
        release_event(job->gate);
        release_event(job->ready);
    }
    free(job);
    return true;
}

void gg_cl_job_end(struct gg_cl_job *job, cl_int error)
{
    if (error) {
        job->stand_in->error = error;
        gg_cl_note_failure();
    }
    /* First, since a program with a kernel attached cannot be built again. */
    if (job->twin)
        gg_real.clReleaseKernel(job->twin);
    struct gg_cl_loan *closed = job->has_borrowed ? gg_cl_give_back(&job->arguments) : NULL;
    job->queue->unfinished_jobs--;
    /* Always as a success: failing a user event can abort PoCL, and some drivers ignore it. */
    if (job->gate)
        GG_CL_INSIST(gg_real.clSetUserEventStatus(job->gate, CL_COMPLETE));
    gg_cl_loans_release(closed);
    gg_cl_arguments_free(&job->arguments);
    gg_record_unref(job->stand_in);
    gg_record_unref(job->kernel);
    gg_record_unref(job->queue);
    job->pending = (struct gg_pending){.settle = settle};
    gg_collector_add(&job->pending);
}

static struct gg_cl_grid grid_of(const struct gg_launch *launch, const size_t *offset)
{
    struct gg_cl_grid grid = {.dims = launch->dims};
    for (unsigned dim = 0; dim < 3; dim++) {
        grid.offset[dim] = offset && dim < launch->dims ? offset[dim] : 0;
        grid.local[dim] = launch->local[dim];
        grid.groups[dim] = gg_groups_along(launch, dim);
    }
    return grid;
}

static enum gg_reason take_snapshot(struct gg_cl_job *job)
{
    struct gg_cl_kernel *kernel = job->kernel;
    pthread_mutex_lock(&kernel->lock);
    bool copied = gg_cl_arguments_copy(&job->arguments, &kernel->arguments);
    pthread_mutex_unlock(&kernel->lock);
    if (!copied || job->arguments.is_incomplete)
        return GG_OWN_FAILURE;
    if (!gg_cl_arguments_are_all_set(&job->arguments))
        return GG_MAYBE_INVALID;
    bool equipped =
        gg_cl_workshop_of(job->queue) && (job->has_borrowed = gg_cl_borrow(&job->arguments)) &&
        (job->twin = gg_cl_arguments_instantiate(&job->arguments, kernel->program, kernel->name)) &&
        (job->stand_in = gg_cl_stand_in_new()) &&
        (job->gate = gg_real.clCreateUserEvent(job->queue->context, NULL));
    return equipped ? GG_NO_REASON : GG_OWN_FAILURE;
}

/* Markers would not do: PoCL and rusticl hang on them here, and their events have another type. */
static bool enqueue_empty(struct gg_cl_job *job, cl_uint wait_count, const cl_event *waits,
                          cl_event *event)
{
    const size_t one = 1;
    cl_event made;
    if (gg_real.clEnqueueNDRangeKernel(gg_cl_queue_handle(job->queue),
                                       job->queue->workshop->empty_kernel, 1, NULL, &one, &one,
                                       wait_count, waits, &made))
        return false;
    *event = made;
    return true;
}

/* `held` stays unflushed: rusticl's clFinish returns early when there is nothing to flush. */
static enum gg_reason hold_place(struct gg_cl_job *job, const struct gg_cl_request *request)
{
    if (!enqueue_empty(job, request->wait_count, request->waits, &job->ready))
        return GG_MAYBE_INVALID;
    if (gg_real.clFlush(request->queue) != CL_SUCCESS ||
        !enqueue_empty(job, 1, &job->gate, &job->held))
        return GG_OWN_FAILURE;
    job->queue->unflushed_ns = 0;
    return GG_NO_REASON;
}

static void give_event(struct gg_cl_job *job, cl_event *event)
{
    GG_CL_INSIST(gg_real.clRetainEvent(job->held));
    gg_cl_stand_in_attach(job->stand_in, job->held);
    *event = job->held;
}

static enum gg_reason hand_over(struct gg_cl_job *job, const struct gg_cl_request *request)
{
    struct gg_cl_queue *queue = job->queue;
    if (!gg_cl_turnstile_enter_alone(queue))
        return GG_QUEUE_BUSY;
    enum gg_reason obstacle = hold_place(job, request);
    if (obstacle == GG_NO_REASON) {
        /* No worker can take the job, and end it, before this lock is let go. */
        pthread_mutex_lock(&queue->lock);
        if (!gg_cl_assign_worker_locked(job))
            obstacle = GG_OWN_FAILURE;
        else if (request->event)
            give_event(job, request->event);
        pthread_mutex_unlock(&queue->lock);
    }
    gg_cl_turnstile_leave(queue);
    return obstacle;
}

/* On PoCL's single-threaded device no wait outlasts a user event, so none would wait for slices. */
static bool can_hold_queues(const struct gg_device *device)
{
    return strncmp(device->name, "basic", 5) != 0 && strncmp(device->name, "cpu-minimal", 11) != 0;
}

static enum gg_reason start(const struct gg_launch *launch, const struct gg_cl_request *request,
                            struct gg_cl_queue *queue, struct gg_cl_kernel *kernel)
{
    if (!can_hold_queues(launch->device))
        return GG_CANNOT_HOLD;
    if (!gg_cl_is_surely_valid(launch, request, queue, kernel))
        return GG_MAYBE_INVALID;
    unsigned traits = gg_recipe_traits(kernel->build->recipe, kernel->name);
    enum gg_reason obstacle = gg_cl_source_obstacle(launch, traits);
    if (obstacle != GG_NO_REASON)
        return obstacle;
    struct gg_cl_job *job = malloc(sizeof *job);
    if (!job)
        return GG_OWN_FAILURE;
    *job = (struct gg_cl_job){.launch = *launch,
                              .grid = grid_of(launch, request->offset),
                              .traits = traits,
                              .queue = gg_record_ref(queue),
                              .kernel = gg_record_ref(kernel)};
    queue->unfinished_jobs++;
    obstacle = take_snapshot(job);
    if (obstacle == GG_NO_REASON)
        obstacle = hand_over(job, request);
    if (obstacle != GG_NO_REASON)
        gg_cl_job_end(job, CL_SUCCESS);
    return obstacle;
}

enum gg_reason gg_cl_job_start(const struct gg_launch *launch, const struct gg_cl_request *request,
                               struct gg_cl_queue *queue, struct gg_cl_kernel *kernel)
{
    struct gg_shelter shelter = gg_shelter_enter();
    enum gg_reason obstacle = start(launch, request, queue, kernel);
    gg_shelter_leave(shelter);
    return obstacle;
}
