#include "cli/doctor/watchdogs.h"

#include <string.h>

static const struct {
    const char *driver, *how;
} ways[] = {
    {"amdgpu",
     "Put amdgpu.lockup_timeout=10000,60000,10000,10000 on the kernel's command line, and "
     "reboot. The second value is for compute, in ms; never start the list with 0."},
    {"i915", "As root, write milliseconds to preempt_timeout_ms and heartbeat_interval_ms in "
             "/sys/class/drm/card*/engine/{rcs,ccs}*/. Past 20 s, also boot with "
             "i915.request_timeout_ms."},
    {"xe", "As root, write milliseconds to job_timeout_ms in "
           "/sys/class/drm/card*/device/tile*/gt*/engines/{rcs,ccs}*/, up to its job_timeout_max."},
    {"nvidia",
     "Compute on a GPU that drives no display, or put Option \"Interactive\" \"0\" in the "
     "Device section of xorg.conf."},
    {"dxgkrnl", "In Windows, set the DWORD TdrDelay, in seconds, under "
                "HKLM\\SYSTEM\\CurrentControlSet\\Control\\GraphicsDrivers, and reboot."},
};

const char *gg_how_to_raise(const struct gg_watchdog *watchdog)
{
    if (!watchdog->limit_ns)
        return NULL;
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (!strcmp(ways[i].driver, watchdog->driver))
            return ways[i].how;
    return "gpuguard knows no setting for it.";
}
