#include "interpose/opencl/worker.h"

#include "host/clock.h"
#include "interpose/guard.h"
#include "interpose/opencl/slices.h"
#include "interpose/opencl/workshop.h"
#include "interpose/process.h"

#include <stdlib.h>
#include <utlist.h>

/* The launches of an out-of-order queue may need to run side by side. */
enum { MOST_WORKERS_OUT_OF_ORDER = 16 };

struct worker {
    struct gg_cl_queue *queue;
    cl_command_queue private_queue;
};

static struct gg_cl_job *take_ready_job_locked(struct gg_cl_queue *queue)
{
    struct gg_cl_job *job;
    DL_FOREACH(queue->waiting_jobs, job) {
        if (gg_cl_event_status(job->ready) <= CL_COMPLETE) {
            DL_DELETE(queue->waiting_jobs, job);
            return job;
        }
        if (queue->in_order)
            break;
    }
    return NULL;
}

/* Polls: waiting on the program's events hangs some drivers, and a failed event calls no callback.
 * NULL when this worker is not needed any more. */
static struct gg_cl_job *await_job(struct gg_cl_queue *queue)
{
    for (uint64_t since_ns = gg_now_ns();; gg_pause_between_polls(gg_now_ns() - since_ns)) {
        pthread_mutex_lock(&queue->lock);
        bool idle = !queue->waiting_jobs;
        struct gg_cl_job *job = take_ready_job_locked(queue);
        queue->workers -= idle;
        pthread_mutex_unlock(&queue->lock);
        if (job || gg_now_ns() - since_ns > GG_CL_EXIT_GRACE_NS)
            gg_safe_point();
        if (job || idle)
            return job;
    }
}

static cl_int leave_unrun(struct gg_cl_job *job, cl_int error)
{
    struct gg_outcome outcome = gg_whole_outcome(error, 0, GG_UNMEASURED);
    gg_finish_whole(&job->launch, &outcome);
    return error;
}

static cl_int run_job(struct gg_cl_job *job, cl_command_queue private_queue)
{
    cl_int awaited, error = gg_cl_ask_status(job->ready, &awaited);
    /* What it waited for failed, and the program knows of that already. */
    if (!error && awaited != CL_COMPLETE)
        return leave_unrun(job, awaited);
    error = error ? leave_unrun(job, error) : gg_cl_run(job, private_queue);
    if (error)
        gg_cl_queues_fail(job->queue->context, error);
    return error;
}

static void dismiss(struct worker *worker)
{
    if (worker->private_queue)
        gg_cl_workshop_take_back(worker->queue->workshop, worker->private_queue);
    gg_record_unref(worker->queue);
    free(worker);
}

static void work(void *argument)
{
    struct worker *worker = argument;
    for (struct gg_cl_job *job; (job = await_job(worker->queue));)
        gg_cl_job_end(job, run_job(job, worker->private_queue));
    dismiss(worker);
}

/* All that a worker needs is secured now, while the launch can still be forwarded instead. */
static bool hire(struct gg_cl_queue *queue)
{
    struct worker *worker = malloc(sizeof *worker);
    if (!worker)
        return false;
    *worker = (struct worker){gg_record_ref(queue), gg_cl_workshop_lend_queue(queue->workshop)};
    if (worker->private_queue && gg_spawn(work, worker))
        return true;
    dismiss(worker);
    return false;
}

bool gg_cl_assign_worker_locked(struct gg_cl_job *job)
{
    struct gg_cl_queue *queue = job->queue;
    if (queue->workers < (queue->in_order ? 1 : MOST_WORKERS_OUT_OF_ORDER))
        queue->workers += hire(queue);
    if (queue->workers)
        DL_APPEND(queue->waiting_jobs, job);
    return queue->workers > 0;
}
