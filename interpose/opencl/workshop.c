#include "interpose/opencl/workshop.h"

#include "interpose/opencl/program_cache.h"
#include "interpose/opencl/self_test.h"
#include "interpose/real.h"

#include <stdlib.h>

static pthread_mutex_t workshops_lock = PTHREAD_MUTEX_INITIALIZER;
static struct gg_cl_workshop *workshops;

static struct gg_cl_workshop *join_locked(const struct gg_cl_queue *queue)
{
    struct gg_cl_workshop *workshop = workshops;
    while (workshop && (workshop->context != queue->context || workshop->device != queue->device))
        workshop = workshop->next;
    if (!workshop && (workshop = malloc(sizeof *workshop))) {
        *workshop = (struct gg_cl_workshop){.context = queue->context,
                                            .device = queue->device,
                                            .lock = PTHREAD_MUTEX_INITIALIZER,
                                            .next = workshops};
        workshops = workshop;
    }
    if (workshop)
        workshop->users++;
    return workshop;
}

/* Compiling even this little would add 35 ms to a process's first split on PoCL. */
static bool obtain_program(struct gg_cl_workshop *workshop)
{
    const struct gg_cl_device *device = workshop->device;
    struct gg_digest key = gg_cl_program_key(device, &(struct gg_digest){0}, gg_cl_own_source);
    workshop->program = gg_cl_load_program(workshop->context, device, &key, "");
    if (workshop->program)
        return true;
    cl_program program = workshop->program = gg_real.clCreateProgramWithSource(
        workshop->context, 1, &(const char *){gg_cl_own_source}, NULL, NULL);
    if (!program || gg_real.clBuildProgram(program, 1, &device->handle, "", NULL, NULL))
        return false;
    gg_cl_store_program(program, &key);
    return true;
}

/* A program that failed to build is kept too, so that it is not tried at every launch. */
static bool equip(struct gg_cl_workshop *workshop)
{
    pthread_mutex_lock(&workshop->lock);
    if (!workshop->program && obtain_program(workshop))
        workshop->empty_kernel = gg_real.clCreateKernel(workshop->program, "gpuguard_empty", NULL);
    bool ready = workshop->empty_kernel != NULL;
    pthread_mutex_unlock(&workshop->lock);
    return ready;
}

struct gg_cl_workshop *gg_cl_workshop_of(struct gg_cl_queue *queue)
{
    pthread_mutex_lock(&workshops_lock);
    if (!queue->workshop)
        queue->workshop = join_locked(queue);
    struct gg_cl_workshop *workshop = queue->workshop;
    pthread_mutex_unlock(&workshops_lock);
    return workshop && equip(workshop) ? workshop : NULL;
}

static void destroy(struct gg_cl_workshop *workshop)
{
    for (size_t i = 0; i < workshop->spare_count; i++)
        gg_real.clReleaseCommandQueue(workshop->spare_queues[i]);
    if (workshop->empty_kernel)
        gg_real.clReleaseKernel(workshop->empty_kernel);
    if (workshop->program)
        gg_real.clReleaseProgram(workshop->program);
    pthread_mutex_destroy(&workshop->lock);
    free(workshop);
}

void gg_cl_workshop_leave(struct gg_cl_workshop *workshop)
{
    if (!workshop)
        return;
    pthread_mutex_lock(&workshops_lock);
    bool unused = --workshop->users == 0;
    if (unused) {
        struct gg_cl_workshop **link = &workshops;
        while (*link != workshop)
            link = &(*link)->next;
        *link = workshop->next;
    }
    pthread_mutex_unlock(&workshops_lock);
    if (unused)
        destroy(workshop);
}

cl_command_queue gg_cl_workshop_lend_queue(struct gg_cl_workshop *workshop)
{
    pthread_mutex_lock(&workshop->lock);
    cl_command_queue queue =
        workshop->spare_count ? workshop->spare_queues[--workshop->spare_count] : NULL;
    pthread_mutex_unlock(&workshop->lock);
    if (queue)
        return queue;
    return gg_real.clCreateCommandQueue(workshop->context, workshop->device->handle,
                                        CL_QUEUE_PROFILING_ENABLE, NULL);
}

void gg_cl_workshop_take_back(struct gg_cl_workshop *workshop, cl_command_queue queue)
{
    pthread_mutex_lock(&workshop->lock);
    bool kept = workshop->spare_count < GG_CL_SPARE_QUEUES;
    if (kept)
        workshop->spare_queues[workshop->spare_count++] = queue;
    pthread_mutex_unlock(&workshop->lock);
    if (!kept)
        gg_real.clReleaseCommandQueue(queue);
}
