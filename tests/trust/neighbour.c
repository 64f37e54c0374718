/* Another preloaded library, of the usual kind. It reports the launches that pass through it, and
 * wraps geteuid. NEIGHBOUR_BY_HANDLE=1 has it open the loader instead of using RTLD_NEXT. */
#include "interpose/opencl/api.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dims,
                              const size_t *offset, const size_t *global, const size_t *local,
                              cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    void *from = getenv("NEIGHBOUR_BY_HANDLE") ? dlopen("libOpenCL.so.1", RTLD_NOW) : RTLD_NEXT;
    __typeof__(clEnqueueNDRangeKernel) *next = dlsym(from, "clEnqueueNDRangeKernel");
    fputs("neighbour: launch\n", stderr);
    return next(queue, kernel, dims, offset, global, local, wait_count, waits, event);
}

/* Were RTLD_NEXT to search from any other library, this could find itself. */
uid_t geteuid(void)
{
    uid_t (*next)(void) = dlsym(RTLD_NEXT, "geteuid");
    if (next == geteuid)
        abort();
    return next();
}
