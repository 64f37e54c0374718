#include "report/throttle.h"

#include "host/clock.h"
#include "report/line.h"
#include "report/live.h"
#include "report/message.h"
#include "report/names.h"
#include "report/report.h"
#include "report/summary.h"
#include "report/text.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

const char *gg_hold_cause_word(unsigned cause)
{
    static const char *const words[] = {[GG_HELD_BY_SHARE] = "share",
                                        [GG_HELD_BY_TEMP] = "max_temp",
                                        [GG_HELD_BY_INFLIGHT] = "max_inflight",
                                        [GG_HELD_BY_RESERVE] = "reserve"};
    return cause < sizeof words / sizeof *words ? words[cause] : "unknown";
}

static void put_hold(struct gg_json *json, const struct gg_device *device, enum gg_hold_cause cause,
                     uint64_t start_ns, uint64_t held_ns)
{
    gg_json_number(json, "device", device->index);
    gg_json_word(json, "cause", gg_hold_cause_word(cause));
    gg_json_number(json, "start_ns", start_ns);
    gg_json_number(json, "held_ns", held_ns);
}

void gg_report_throttle(const struct gg_hold *hold)
{
    gg_live_held(hold);
    if (gg_report_wants_every_launch())
        gg_summary_add_hold(hold->launch->kernel, hold->held_ns);
    if (!gg_line_is_wanted())
        return;
    struct gg_line line;
    struct gg_json *json = gg_line_begin_kernel(&line, "throttle", hold->launch->kernel);
    gg_json_optional(json, "launch", hold->launch->number, 0);
    put_hold(json, hold->launch->device, hold->cause, hold->start_ns, hold->held_ns);
    gg_json_number(json, "share", hold->share_percent);
    if (hold->has_temperature)
        gg_json_signed(json, "temperature", hold->celsius);
    else
        gg_json_null(json, "temperature");
    gg_line_end(&line);
}

void gg_report_reserve(const struct gg_device *device, const char *method, uint64_t usable_units)
{
    gg_say(GG_INFO, "%s uses %" PRIu64 " of its %" PRIu32 " compute units (method: %s).",
           device->name, usable_units, device->units, method);
    if (!gg_line_is_wanted())
        return;
    struct gg_line line;
    struct gg_json *json = gg_line_begin(&line, "throttle", 0);
    gg_json_null(json, "kernel");
    gg_json_null(json, "launch");
    put_hold(json, device, GG_HELD_BY_RESERVE, gg_wall_ns(), 0);
    gg_json_word(json, "method", method);
    gg_json_number(json, "usable_units", usable_units);
    gg_line_end(&line);
}

void gg_warn_no_sensor(const struct gg_device *device)
{
    gg_say_once(GG_WARN, device->name,
                "GPUGUARD_MAX_TEMP has no effect on %s: %s. GPUGUARD_SHARE also keeps a device "
                "cooler.",
                device->name,
                device->facts.pci[0] ? "neither hwmon nor NVML gives its temperature"
                                     : "its driver gives no PCI address to find a sensor by");
}

void gg_warn_too_hot(const struct gg_device *device, int celsius, bool cannot_cool)
{
    if (cannot_cool)
        gg_say_once(GG_WARN, device->name,
                    "%s stays at %d degrees, over GPUGUARD_MAX_TEMP, though this program has "
                    "paused. It goes on at the least share. Stop what else heats the device, or "
                    "raise the setting.",
                    device->name, celsius);
    else
        gg_say_once(GG_WARN, device->name,
                    "%s is at %d degrees, over GPUGUARD_MAX_TEMP; pausing until it has cooled.",
                    device->name, celsius);
}

void gg_warn_no_group(const char *group, int error)
{
    const char *cause = error == EUSERS  ? "it is full"
                        : error == EPERM ? "its folder under /dev/shm belongs to another user"
                                         : strerror(error);
    gg_say_once(GG_WARN, "",
                "cannot join the group \"%s\": %s. This process keeps its limits alone.", group,
                cause);
}

void gg_warn_inflight_waived(const struct gg_launch *launch)
{
    gg_say_once(GG_WARN, "",
                "kernel %s was let past GPUGUARD_MAX_INFLIGHT, because the launches in flight did "
                "not end and may be waiting for it or for the program. The limit holds again when "
                "one ends.",
                gg_name_phrase(launch->kernel).text);
}

void gg_warn_share_uneven(const struct gg_launch *launch, uint64_t ns)
{
    gg_say_once(GG_WARN, launch->kernel,
                "kernel %s keeps the device busy for %s on end, so the share holds only on "
                "average. It runs whole because %s.",
                gg_name_phrase(launch->kernel).text, gg_duration_phrase(ns).text,
                gg_reason_text(launch->reason));
}

void gg_warn_reserve_unmet(const struct gg_launch *launch)
{
    gg_say_once(GG_WARN, launch->kernel,
                "kernel %s may use the compute units of GPUGUARD_RESERVE too. It runs whole on all "
                "of the device because %s.",
                gg_name_phrase(launch->kernel).text, gg_reason_text(launch->reason));
}

void gg_warn_partition_busy(const struct gg_launch *launch)
{
    gg_say_once(GG_WARN, "",
                "kernel %s ran on the compute units of GPUGUARD_RESERVE too, because the program "
                "keeps more streams busy than gpuguard can confine, or divides the device itself.",
                gg_name_phrase(launch->kernel).text);
}

void gg_warn_reserve_too_large(const struct gg_device *device, uint64_t usable_units)
{
    gg_say_once(GG_WARN, device->name,
                "GPUGUARD_RESERVE leaves too few of the %" PRIu32 " compute units of %s to work "
                "with, so %" PRIu64 " will be used. Reserve fewer.",
                device->units, device->name, usable_units);
}
