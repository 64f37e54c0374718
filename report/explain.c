#include "report/explain.h"

#include "report/message.h"
#include "report/names.h"
#include "report/report.h"
#include "report/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define BAD_ACCESS \
    "This kernel or an earlier one made a bad memory access; check indices and buffer sizes."
#define RESET "Check indices and buffer sizes, and look in `dmesg` for a GPU reset."

static const struct {
    const char *name, *advice;
} advice_table[] = {
    {"CL_MEM_OBJECT_ALLOCATION_FAILURE",
     "Its buffers do not fit in the device's memory; use smaller ones, or free others."},
    {"CL_OUT_OF_RESOURCES", "It may have made a bad memory access, been stopped by the watchdog or "
                            "asked for too much local memory. " RESET},
    {"CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
     "An event that it waited for failed; look for an earlier error."},
    {"CL_INVALID_PROGRAM_EXECUTABLE", "Build its program for the device of this queue."},
    {"CL_INVALID_KERNEL_ARGS", "An argument was never set; check each clSetKernelArg."},
    {"CL_INVALID_WORK_GROUP_SIZE",
     "The local size must divide the global size, match any reqd_work_group_size and be within "
     "CL_KERNEL_WORK_GROUP_SIZE."},
    {"CL_INVALID_WORK_ITEM_SIZE", "Keep the local size within CL_DEVICE_MAX_WORK_ITEM_SIZES."},
    {"CUDA_ERROR_INVALID_VALUE",
     "Check the grid, the block and the dynamic shared memory against the device's limits."},
    {"CUDA_ERROR_OUT_OF_MEMORY", "The device's memory is full; `nvidia-smi` shows who holds it."},
    {"CUDA_ERROR_NO_BINARY_FOR_GPU",
     "It has no code for this GPU; build it for this architecture."},
    {"CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
     "It was built by a toolkit newer than the driver; update the driver."},
    {"CUDA_ERROR_ILLEGAL_ADDRESS", BAD_ACCESS},
    {"CUDA_ERROR_MISALIGNED_ADDRESS", BAD_ACCESS},
    {"CUDA_ERROR_LAUNCH_FAILED", BAD_ACCESS},
    {"CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES",
     "Its block needs too many registers, or its arguments are wrong; try a smaller block."},
    {"CUDA_ERROR_LAUNCH_TIMEOUT",
     "The watchdog stopped it; lower GPUGUARD_SLICE, or use a GPU that drives no display."},
    {"CUDA_ERROR_ASSERT", "An assert failed in this kernel or an earlier one; see its message."},
    {"CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE",
     "A cooperative grid must be resident all at once; launch fewer blocks."},
};

static const char *advice_for_error(const char *name)
{
    for (size_t i = 0; i < sizeof advice_table / sizeof *advice_table; i++)
        if (!strcmp(advice_table[i].name, name))
            return advice_table[i].advice;
    return "Look that name up in the API's reference; GPUGUARD_LOG records the launch's sizes.";
}

static const char *remedy_for_whole(enum gg_reason reason)
{
    switch (reason) {
    case GG_SPLIT_IS_OFF:
        return "Unset GPUGUARD_SPLIT to have it split.";
    case GG_SKIPPED:
        return "Take it out of GPUGUARD_SKIP to have it split.";
    case GG_SHORT:
        return "Its cost was a surprise; GPUGUARD_MAX_ITEMS splits a launch whatever is expected.";
    default:
        return "Give each launch less work, or raise the driver's limit.";
    }
}

void gg_explain_failure(const struct gg_launch *launch, int code)
{
    const char *name = gg_error_name(launch->device->api, code);
    char subject[48];
    snprintf(subject, sizeof subject, "%" PRIx64 " %d",
             gg_hash_text(GG_HASH_SEED, launch->kernel ? launch->kernel : ""), code);
    gg_say_once(GG_ERROR, subject, "kernel %s failed on %s with error %d (%s). %s",
                gg_name_phrase(launch->kernel).text, launch->device->name, code, name,
                advice_for_error(name));
}

void gg_explain_device(const struct gg_device *device)
{
    uint64_t limit_ns = device->watchdog.limit_ns;
    gg_say(GG_INFO, "device %" PRIu32 " is %s (%s). Watchdog: %s (%s). Slices aim for %s.",
           device->index, device->name, gg_api_word(device->api),
           limit_ns ? gg_duration_phrase(limit_ns).text : "none", device->watchdog.source,
           gg_duration_phrase(device->slice_ns).text);
}

void gg_explain_split(const struct gg_launch *launch, const struct gg_outcome *outcome)
{
    gg_say_once(GG_INFO, launch->kernel, "kernel %s ran in %" PRIu64 " slices, because %s.",
                gg_name_phrase(launch->kernel).text, outcome->slices,
                gg_reason_text(launch->reason));
}

void gg_warn_whole_near_watchdog(const struct gg_launch *launch, uint64_t ns)
{
    const struct gg_watchdog *watchdog = &launch->device->watchdog;
    gg_say_once(GG_WARN, launch->kernel,
                "kernel %s takes %s in one piece, and the watchdog of %s may reset the GPU after "
                "%s (%s). It runs whole because %s. %s",
                gg_name_phrase(launch->kernel).text, gg_duration_phrase(ns).text,
                launch->device->name, gg_duration_phrase(watchdog->limit_ns).text, watchdog->source,
                gg_reason_text(launch->reason), remedy_for_whole(launch->reason));
}

void gg_warn_unprotected(const struct gg_launch *launch)
{
    gg_say_once(GG_WARN, launch->kernel,
                "kernel %s runs whole on %s, as it would without gpuguard, because %s. "
                "GPUGUARD_LEVEL=debug tells more.",
                gg_name_phrase(launch->kernel).text, launch->device->name,
                gg_reason_text(launch->reason));
}

void gg_warn_floor(const struct gg_launch *launch, uint64_t floor_ns)
{
    const struct gg_device *device = launch->device;
    if (gg_is_near_watchdog(device, floor_ns))
        gg_say_once(GG_WARN, launch->kernel,
                    "slices of kernel %s cannot get shorter than %s, because one work-group takes "
                    "about that long, and the watchdog of %s may reset the GPU after %s (%s). Give "
                    "each work-item less work, or raise the driver's limit.",
                    gg_name_phrase(launch->kernel).text, gg_duration_phrase(floor_ns).text,
                    device->name, gg_duration_phrase(device->watchdog.limit_ns).text,
                    device->watchdog.source);
    else
        gg_say_once(GG_WARN, launch->kernel,
                    "slices of kernel %s cannot get shorter than %s, because one work-group takes "
                    "about that long, so they stay near that and not the target of %s. Give each "
                    "work-item less work, or raise GPUGUARD_SLICE.",
                    gg_name_phrase(launch->kernel).text, gg_duration_phrase(floor_ns).text,
                    gg_duration_phrase(device->slice_ns).text);
}

void gg_warn_max_items_unmet(const struct gg_launch *launch, bool stays_whole)
{
    if (stays_whole)
        gg_say_once(GG_WARN, launch->kernel,
                    "kernel %s has more work-items than GPUGUARD_MAX_ITEMS, but runs whole because "
                    "%s. Launch it with a smaller grid, or raise the setting.",
                    gg_name_phrase(launch->kernel).text, gg_reason_text(launch->reason));
    else
        gg_say_once(GG_WARN, launch->kernel,
                    "slices of kernel %s exceed GPUGUARD_MAX_ITEMS, because one work-group has "
                    "%" PRIu64 " work-items and cannot be cut. Use smaller groups, or raise the "
                    "setting.",
                    gg_name_phrase(launch->kernel).text, gg_group_items(launch));
}
