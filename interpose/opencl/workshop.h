/* Our own objects in one of the program's contexts: the empty kernel that holds a launch's place,
 * and the private queues that slices run on. They go when the context's last queue does. */
#ifndef GG_OPENCL_WORKSHOP_H
#define GG_OPENCL_WORKSHOP_H

#include "interpose/opencl/queue.h"

enum { GG_CL_SPARE_QUEUES = 4 };

struct gg_cl_workshop {
    cl_context context;
    struct gg_cl_device *device;
    cl_program program; /* built from gg_cl_own_source */
    cl_kernel empty_kernel;

    pthread_mutex_t lock;
    size_t spare_count;
    cl_command_queue spare_queues[GG_CL_SPARE_QUEUES];

    unsigned users;
    struct gg_cl_workshop *next;
};

/* Set up on first use; lives as long as `queue`. NULL if that fails. */
struct gg_cl_workshop *gg_cl_workshop_of(struct gg_cl_queue *queue);
void gg_cl_workshop_leave(struct gg_cl_workshop *workshop); /* accepts NULL */
/* An idle in-order queue with profiling, or NULL. */
cl_command_queue gg_cl_workshop_lend_queue(struct gg_cl_workshop *workshop);
void gg_cl_workshop_take_back(struct gg_cl_workshop *workshop, cl_command_queue queue);

#endif
