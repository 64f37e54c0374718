/* A preload that plays a driver's compiler, which registers its destructors at the first launch.
 * It reports each sleep that begins after they have run. */
#include "interpose/opencl/api.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static atomic_bool is_registered, is_torn_down;

static void tear_down(void)
{
    fputs("teardown: done\n", stderr);
    is_torn_down = true;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dims,
                              const size_t *offset, const size_t *global, const size_t *local,
                              cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    __typeof__(clEnqueueNDRangeKernel) *next = dlsym(RTLD_NEXT, "clEnqueueNDRangeKernel");
    if (!atomic_exchange(&is_registered, true) && atexit(tear_down) != 0)
        abort();
    return next(queue, kernel, dims, offset, global, local, wait_count, waits, event);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int clock_nanosleep(clockid_t clock, int flags, const struct timespec *length,
                    struct timespec *left)
{
    if (is_torn_down)
        fputs("teardown: sleep\n", stderr);
    return syscall(SYS_clock_nanosleep, clock, flags, length, left) ? errno : 0;
}
