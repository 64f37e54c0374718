/* The limits of i915 and xe, which each render and compute engine states for itself. */
#include "host/sysfs.h"
#include "host/watchdog_drivers.h"

enum { I915_PREEMPT_MS = 640, I915_HEARTBEAT_MS = 2500, I915_REQUEST_MS = 20000, XE_JOB_MS = 5000 };

struct shortest {
    bool found;
    uint64_t ms;
    const char *file;
};

static void consider(struct shortest *shortest, uint64_t ms, const char *file)
{
    if (!shortest->found || gg_shorter_limit(shortest->ms, ms) != shortest->ms)
        *shortest = (struct shortest){true, ms, file};
}

/* With no limit on preemption, it is missed heartbeats that reset an engine. */
static void visit_i915_engine(const char *engine, void *shortest)
{
    uint64_t preempt_ms, heartbeat_ms = I915_HEARTBEAT_MS;
    if (!gg_sysfs_number(engine, "preempt_timeout_ms", &preempt_ms))
        return;
    gg_sysfs_number(engine, "heartbeat_interval_ms", &heartbeat_ms);
    if (preempt_ms)
        consider(shortest, preempt_ms, "preempt_timeout_ms");
    else
        consider(shortest, heartbeat_ms, "heartbeat_interval_ms");
}

struct gg_watchdog gg_i915_watchdog(const char *sysroot, const char *device)
{
    struct shortest shortest = {0};
    gg_sysfs_each(device, "drm/card*/engine/{rcs,ccs}*", visit_i915_engine, &shortest);
    if (!shortest.found)
        return gg_watchdog_of(I915_PREEMPT_MS, "i915's default preempt_timeout_ms");
    uint64_t request_ms = I915_REQUEST_MS; /* only root may read it */
    gg_sysfs_number(sysroot, "sys/module/i915/parameters/request_timeout_ms", &request_ms);
    consider(&shortest, request_ms, "request_timeout_ms");
    if (!shortest.ms)
        return gg_watchdog_of(0, "all of i915's timeouts are off");
    return gg_watchdog_of(shortest.ms, "i915's %s", shortest.file);
}

static void visit_xe_engine(const char *engine, void *shortest)
{
    uint64_t ms;
    if (gg_sysfs_number(engine, "job_timeout_ms", &ms))
        consider(shortest, ms, NULL);
}

struct gg_watchdog gg_xe_watchdog(const char *sysroot, const char *device)
{
    (void)sysroot;
    struct shortest shortest = {.ms = XE_JOB_MS};
    gg_sysfs_each(device, "tile*/gt*/engines/{rcs,ccs}*", visit_xe_engine, &shortest);
    return gg_watchdog_of(shortest.ms, "xe's %sjob_timeout_ms", shortest.found ? "" : "default ");
}
