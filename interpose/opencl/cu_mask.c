#include "interpose/opencl/cu_mask.h"

#include "host/sysfs.h"
#include "interpose/process.h"
#include "policy/reserve.h"
#include "report/throttle.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MASK_VARIABLE "ROC_GLOBAL_CU_MASK"
#define ROCM_PLATFORM "AMD Accelerated Parallel Processing"
enum { MOST_UNITS = 1024, MIXED = MOST_UNITS + 1 };
/* From RDNA on, the runtime counts and masks compute units in pairs. */
enum { FIRST_PAIRED_TARGET = 100000 };

static uint64_t masked_units;

static uint64_t property(const char *text, const char *name)
{
    const char *line = strstr(text, name);
    return line ? strtoull(line + strlen(name), NULL, 10) : 0;
}

static void count_units(const char *path, void *context)
{
    uint64_t *units = context;
    char text[4096];
    gg_sysfs_text("/", path, text, sizeof text);
    uint64_t simds = property(text, "\nsimd_count "), per_unit = property(text, "\nsimd_per_cu ");
    if (!simds || !per_unit)
        return; /* a processor */
    uint64_t found = simds / per_unit;
    if (property(text, "\ngfx_target_version ") >= FIRST_PAIRED_TARGET)
        found /= 2;
    *units = !*units || *units == found ? found : MIXED;
}

static void set_mask(uint64_t usable)
{
    char mask[MOST_UNITS / 4 + 8];
    int used = snprintf(mask, sizeof mask, usable % 4 ? "0x%x" : "0x", (1U << usable % 4) - 1);
    memset(mask + used, 'f', usable / 4);
    mask[(size_t)used + usable / 4] = '\0';
    /* A mask of the user's own is left alone. One like ours comes from a parent process. */
    const char *earlier = getenv(MASK_VARIABLE);
    if (earlier ? strcmp(earlier, mask) == 0 : setenv(MASK_VARIABLE, mask, 1) == 0)
        masked_units = usable;
}

/* One mask serves every GPU, so they must be alike. */
static void offer(void)
{
    const struct gg_settings *settings = gg_active_settings();
    uint64_t units = 0;
    if (settings->reserve)
        gg_sysfs_each(settings->sysroot, "sys/class/kfd/kfd/topology/nodes/*/properties",
                      count_units, &units);
    if (units && units <= MOST_UNITS)
        set_mask(gg_usable_units(settings, units));
}

void gg_cl_offer_cu_mask(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, offer);
}

uint32_t gg_cl_masked_units(const struct gg_device *device)
{
    const struct gg_settings *settings = gg_active_settings();
    if (!settings->reserve)
        return 0;
    /* The runtime reports the masked count, which also shows that it heard us in time. */
    bool is_masked = masked_units && device->units == masked_units &&
                     strcmp(device->facts.platform, ROCM_PLATFORM) == 0;
    uint64_t usable = is_masked ? masked_units : gg_usable_units(settings, device->units);
    if (!is_masked && gg_reserved_units(settings, device->units) >= device->units)
        gg_warn_reserve_too_large(device, usable);
    gg_report_reserve(device, is_masked ? "cu_mask" : "slices", usable);
    return is_masked ? (uint32_t)masked_units : 0;
}
