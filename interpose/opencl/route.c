#include "interpose/opencl/route.h"

#include "interpose/insist.h"
#include "interpose/opencl/crowd.h"
#include "interpose/opencl/self_test.h"
#include "interpose/opencl/shadow.h"
#include "interpose/real.h"

static enum gg_reason shadow_obstacle(unsigned traits)
{
    if (traits & GG_BYPASSES_PRELUDE)
        return GG_REDEFINES_BUILTINS;
    if (traits & GG_HAS_VARIABLES)
        return GG_PROGRAM_STATE;
    return traits & GG_UNREPEATABLE ? GG_UNREPEATABLE_BUILD : GG_NO_REASON;
}

enum gg_reason gg_cl_source_obstacle(const struct gg_launch *launch, unsigned traits)
{
    if (traits & GG_UNREADABLE)
        return GG_UNREADABLE_SOURCE;
    if (traits & GG_ENQUEUES_KERNELS)
        return GG_DEVICE_ENQUEUE;
    if (traits & GG_SEES_GROUPS && launch->local_is_null)
        return GG_NULL_LOCAL;
    if (gg_launch_groups(launch) >= GG_CL_MOST_GROUPS)
        return GG_HUGE_GRID;
    return traits & GG_SEES_GRID ? shadow_obstacle(traits) : GG_NO_REASON;
}

static bool choose_offset(struct gg_cl_job *job, struct gg_cl_route *route)
{
    uint64_t reach = gg_cl_grid_reach(&job->grid);
    *route = (struct gg_cl_route){.method = reach <= GG_CL_SMALL_GRID ? GG_CL_SMALL_OFFSET
                                                                      : GG_CL_OFFSET};
    return !(job->traits & GG_SEES_GRID) && reach <= GG_CL_LARGE_GRID &&
           !gg_cl_crowd_needs_shadow(job->queue->device) &&
           gg_cl_route_works(job->queue->workshop, *route);
}

static bool choose_shadow(struct gg_cl_job *job, struct gg_cl_route *route)
{
    struct gg_cl_workshop *workshop = job->queue->workshop;
    bool wide = gg_cl_route_works(workshop, (struct gg_cl_route){.method = GG_CL_OFFSET});
    *route = (struct gg_cl_route){GG_CL_MAILBOX, wide ? GG_CL_WIDE_BITS : GG_CL_NARROW_BITS};
    if (gg_cl_fits_mailbox(&job->grid, route->offset_bits) && gg_cl_route_works(workshop, *route))
        return true;
    route->method = GG_CL_CONSTANTS;
    return gg_cl_route_works(workshop, *route);
}

static cl_kernel shadow_kernel(struct gg_cl_job *job, struct gg_cl_route route,
                               enum gg_reason *obstacle)
{
    cl_program shadow = gg_cl_shadow_of(job->kernel->build, job->queue->context, job->queue->device,
                                        &job->grid, route, obstacle);
    if (!shadow)
        return NULL;
    cl_kernel kernel = gg_cl_arguments_instantiate(&job->arguments, shadow, job->kernel->name);
    gg_real.clReleaseProgram(shadow);
    *obstacle = GG_OWN_FAILURE;
    return kernel;
}

cl_kernel gg_cl_choose_route(struct gg_cl_job *job, struct gg_cl_route *route,
                             enum gg_reason *obstacle)
{
    if (choose_offset(job, route)) {
        GG_CL_INSIST(gg_real.clRetainKernel(job->twin));
        return job->twin;
    }
    *obstacle = shadow_obstacle(job->traits);
    if (*obstacle != GG_NO_REASON)
        return NULL;
    *obstacle = GG_SELF_TEST_FAILED;
    return choose_shadow(job, route) ? shadow_kernel(job, *route, obstacle) : NULL;
}
