#ifndef GG_OPENCL_HOOK_H
#define GG_OPENCL_HOOK_H

#include "interpose/process.h"
#include "interpose/real.h"

/* Whether the driver has the function. If not, the program called us by a weak reference, and would
 * have found nothing. */
#define GG_CL_HAS(name) (gg_resolve(GG_OPENCL) && gg_real.name)

#define GG_CL_QUERIES                                                             \
    (&(struct gg_cl_queries){gg_real.clGetPlatformIDs, gg_real.clGetPlatformInfo, \
                             gg_real.clGetDeviceIDs, gg_real.clGetDeviceInfo})

/* A place for the status, though the program may have given none. */
#define GG_CL_STATUS(status) ((status) ? (status) : &(cl_int){CL_SUCCESS})

static inline void *gg_cl_no_object(cl_int *status)
{
    if (status)
        *status = CL_INVALID_OPERATION;
    return NULL;
}

/* Opens a hook that returns a status, or an object: forwards the call unless we are at work. */
#define GG_CL_ENTER(name, ...)       \
    if (!GG_CL_HAS(name))            \
        return CL_INVALID_OPERATION; \
    if (!gg_enter())                 \
    return gg_real.name(__VA_ARGS__)

#define GG_CL_ENTER_MAKER(name, status, ...) \
    if (!GG_CL_HAS(name))                    \
        return gg_cl_no_object(status);      \
    if (!gg_enter())                         \
    return gg_real.name(__VA_ARGS__, status)

/* The hooks that keep a registry in step with the program's retains and releases. The record goes
 * first, since the driver may reuse the handle at once. */
#define GG_CL_FOLLOW_HOLDS(Kind, type, registry)  \
    GG_EXPORT cl_int clRetain##Kind(type handle)  \
    {                                             \
        GG_CL_ENTER(clRetain##Kind, handle);      \
        gg_registry_hold(registry, handle);       \
        return gg_real.clRetain##Kind(handle);    \
    }                                             \
    GG_EXPORT cl_int clRelease##Kind(type handle) \
    {                                             \
        GG_CL_ENTER(clRelease##Kind, handle);     \
        gg_registry_drop(registry, handle);       \
        return gg_real.clRelease##Kind(handle);   \
    }

#endif
