/* The parts of watchdog detection that know one driver. */
#ifndef GG_HOST_WATCHDOG_DRIVERS_H
#define GG_HOST_WATCHDOG_DRIVERS_H

#include "host/watchdog.h"

#define GG_UNKNOWN_LIMIT_MS 2000

/* A limit of `ms` (0: none), and where it comes from. */
struct gg_watchdog gg_watchdog_of(uint64_t ms, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* The shorter of two limits, of which 0 is none. */
uint64_t gg_shorter_limit(uint64_t a, uint64_t b);

/* `device` is the GPU's folder in sysfs. */
struct gg_watchdog gg_amdgpu_watchdog(const char *sysroot, const char *device);
struct gg_watchdog gg_i915_watchdog(const char *sysroot, const char *device);
struct gg_watchdog gg_xe_watchdog(const char *sysroot, const char *device);

#endif
