/* amdgpu's limit on compute jobs, which depends on the kernel's version and on lockup_timeout. */
#include "host/module_options.h"
#include "host/sysfs.h"
#include "host/watchdog_drivers.h"

#include <stdlib.h>
#include <string.h>

#define VERSION(major, minor) ((major)*1000L + (minor))

/* 0 if it says nothing of the driver's: out-of-tree and Enterprise Linux builds are newer. */
static long driver_version(const char *sysroot)
{
    char release[96], *end;
    gg_sysfs_text(sysroot, "proc/sys/kernel/osrelease", release, sizeof release);
    if (gg_sysfs_has(sysroot, "sys/module/amdgpu/version") || strstr(release, ".el"))
        return 0;
    long major = strtol(release, &end, 10);
    long minor = *end == '.' ? strtol(end + 1, NULL, 10) : -1;
    bool plausible = major > 0 && major < 1000 && minor >= 0 && minor < 1000;
    return plausible && VERSION(major, minor) >= VERSION(5, 4) ? VERSION(major, minor) : 0;
}

static uint64_t default_ms(long version)
{
    if (!version || version >= VERSION(6, 19))
        return GG_UNKNOWN_LIMIT_MS;
    if (version >= VERSION(6, 17))
        return 10000;
    return version > VERSION(5, 10) ? 60000 : 0;
}

static bool is_virtual(const char *sysroot, const char *device)
{
    char processor[4096];
    gg_sysfs_text(sysroot, "proc/cpuinfo", processor, sizeof processor);
    return gg_sysfs_has(device, "physfn") || strstr(processor, " hypervisor");
}

/* Zero keeps the default, and a negative value removes the limit. */
static uint64_t value_ms(const char *value, long version)
{
    long ms = strtol(value, NULL, 0);
    return ms < 0 ? 0 : ms > 0 ? (uint64_t)ms : default_ms(version);
}

/* The list is GFX,Compute,SDMA,Video. */
static uint64_t compute_ms(const char *list, long version, bool virtual_machine)
{
    const char *comma = strchr(list, ',');
    if (comma)
        return value_ms(comma + 1, version);
    if (version >= VERSION(6, 19) || virtual_machine)
        return value_ms(list, version);
    return version ? default_ms(version)
                   : gg_shorter_limit(value_ms(list, version), default_ms(version));
}

static void count_path(const char *path, void *count)
{
    (void)path;
    ++*(unsigned *)count;
}

static bool has_several_gpus(const char *sysroot)
{
    unsigned count = 0;
    gg_sysfs_each(sysroot, "sys/bus/pci/drivers/amdgpu/*:*", count_path, &count);
    return count > 1;
}

static bool is_first_of(const char *value, const char *list)
{
    size_t length = strlen(value);
    return length && !strncmp(list, value, length) && list[length] == ',';
}

static struct gg_watchdog by_default(long version)
{
    if (!version)
        return gg_watchdog_of(GG_UNKNOWN_LIMIT_MS,
                              "assumed, since the version of amdgpu is not known");
    return gg_watchdog_of(default_ms(version), "amdgpu's default for compute on Linux %ld.%ld",
                          version / 1000, version % 1000);
}

struct gg_watchdog gg_amdgpu_watchdog(const char *sysroot, const char *device)
{
    long version = driver_version(sysroot);
    bool virtual_machine = is_virtual(sysroot, device);
    char live[64];
    bool readable =
        gg_sysfs_text(sysroot, "sys/module/amdgpu/parameters/lockup_timeout", live, sizeof live);
    struct gg_module_option option = gg_module_option(sysroot, "amdgpu", "lockup_timeout");

    /* Many kernels cut the live value at its first comma while they set up the first GPU. Where it
     * differs otherwise, the configuration has changed since the module was loaded. */
    bool was_cut = is_first_of(live, option.value);
    const char *list = was_cut || !readable ? option.value : live;
    if (!*list)
        return by_default(version);
    uint64_t ms = compute_ms(list, version, virtual_machine);
    if (was_cut && has_several_gpus(sysroot))
        ms = gg_shorter_limit(ms, compute_ms(live, version, virtual_machine));
    return gg_watchdog_of(ms, "amdgpu's limit for compute, given lockup_timeout=%s in %s", list,
                          list == live ? "sysfs" : option.origin);
}
