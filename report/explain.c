#include "report/explain.h"

#include "report/message.h"
#include "report/names.h"
#include "report/report.h"
#include "report/text.h"

#include <inttypes.h>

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
