#include "report/report.h"

#include "host/clock.h"
#include "host/io.h"
#include "policy/numbers.h"
#include "report/explain.h"
#include "report/failure.h"
#include "report/line.h"
#include "report/live.h"
#include "report/log.h"
#include "report/message.h"
#include "report/names.h"
#include "report/progress.h"
#include "report/start.h"
#include "report/summary.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { DEVICE_TEXT_ROOM = 512 };

static atomic_bool running; /* started, and not in a forked child */
static atomic_bool finished, prints_summary;
static pid_t owner;

static void stop_in_child(void)
{
    running = false;
}

/* Surer than `running`, since a raw clone runs no fork handler, but a system call. */
static bool is_owner(void)
{
    return running && getpid() == owner;
}

static bool is_logging(void)
{
    return running && gg_line_is_wanted();
}

void gg_report_configure(const struct gg_settings *settings)
{
    gg_message_set_level(settings->level);
    gg_progress_configure(settings);
    prints_summary = settings->summary;
}

void gg_report_start(const struct gg_settings *settings)
{
    struct gg_shelter shelter = gg_shelter_enter();
    owner = getpid();
    pthread_atfork(NULL, NULL, stop_in_child);
    if (settings->log)
        gg_log_open(settings->log);
    gg_live_start();
    gg_line_identify();
    if (gg_line_is_wanted()) {
        gg_log_start(settings);
        gg_log_flush();
    }
    running = true;
    gg_shelter_leave(shelter);
}

bool gg_report_wants_every_launch(void)
{
    return running && (prints_summary || gg_line_is_wanted());
}

static void put_device_text(struct gg_json *json, const char *key, const char *text)
{
    gg_json_string(json, key, *text ? text : NULL, DEVICE_TEXT_ROOM);
}

void gg_report_device(const struct gg_device *device)
{
    if (!running)
        return;
    gg_live_device(device);
    gg_explain_device(device);
    if (!is_logging())
        return;
    struct gg_line line;
    struct gg_json *json = gg_line_begin(&line, "device", 0);
    gg_json_number(json, "device", device->index);
    gg_json_word(json, "api", gg_api_word(device->api));
    put_device_text(json, "name", device->name);
    put_device_text(json, "platform", device->facts.platform);
    put_device_text(json, "driver_version", device->driver_version);
    put_device_text(json, "kernel_driver", device->watchdog.driver);
    gg_json_number(json, "units", device->units);
    put_device_text(json, "pci", device->facts.pci);
    gg_json_optional(json, "watchdog_ns", device->watchdog.limit_ns, 0);
    put_device_text(json, "watchdog_source", device->watchdog.source);
    gg_json_number(json, "slice_ns", device->slice_ns);
    gg_line_end(&line);
    gg_log_flush();
}

static void put_sizes(struct gg_json *json, const char *key, const uint64_t *sizes, unsigned dims)
{
    if (!dims) {
        gg_json_null(json, key);
        return;
    }
    gg_json_open(json, key, '[');
    for (unsigned dim = 0; dim < dims && dim < 3; dim++)
        gg_json_number(json, NULL, sizes[dim]);
    gg_json_close(json, ']');
}

static struct gg_json *begin_about(struct gg_line *line, const char *type,
                                   const struct gg_launch *launch)
{
    struct gg_json *json = gg_line_begin_kernel(line, type, launch->kernel);
    gg_json_number(json, "launch", launch->number);
    gg_json_word(json, "api", gg_api_word(launch->device->api));
    gg_json_optional(json, "device", launch->device->index, GG_NO_DEVICE);
    gg_json_number(json, "queue", launch->queue);
    return json;
}

static void put_request(struct gg_json *json, const struct gg_launch *launch, bool knows_local)
{
    put_sizes(json, "global", launch->global, launch->dims);
    put_sizes(json, "local", launch->local, knows_local ? launch->dims : 0);
    gg_json_number(json, "submitted_ns", launch->submitted_ns);
}

void gg_report_begin(const struct gg_launch *launch)
{
    gg_live_begin(launch);
    if (!is_logging())
        return;
    struct gg_line line;
    struct gg_json *json = begin_about(&line, "begin", launch);
    put_request(json, launch, !launch->local_is_null);
    gg_json_number(json, "groups", gg_min(gg_launch_groups(launch), INT64_MAX));
    gg_line_end(&line);
    gg_log_flush();
}

void gg_report_slice(const struct gg_launch *launch, const struct gg_slice *slice)
{
    gg_live_busy(launch, slice->device_ns);
    if (!is_logging())
        return;
    struct gg_line line;
    struct gg_json *json = gg_line_begin(&line, "slice", 0);
    gg_json_number(json, "launch", launch->number);
    gg_json_number(json, "index", slice->index);
    gg_json_number(json, "first_group", slice->first);
    gg_json_number(json, "groups", slice->count);
    gg_json_number(json, "lane", slice->lane);
    gg_json_number(json, "start_ns", slice->start_ns);
    gg_json_optional(json, "device_ns", slice->device_ns, GG_UNMEASURED);
    gg_line_end(&line);
}

void gg_report_progress(const struct gg_launch *launch, uint64_t groups_done, uint64_t start_ns)
{
    if (!running || !start_ns)
        return;
    uint64_t now_ns = gg_wall_ns();
    gg_live_progress(launch, groups_done, start_ns);
    gg_progress_show(launch, groups_done, now_ns > start_ns ? now_ns - start_ns : 0);
}

static void log_launch(const struct gg_launch *launch, const struct gg_outcome *outcome)
{
    bool split = outcome->slices > 1;
    struct gg_line line;
    struct gg_json *json = begin_about(&line, "launch", launch);
    put_request(json, launch, split || !launch->local_is_null);
    if (outcome->start_ns)
        gg_json_number(json, "start_ns", outcome->start_ns);
    gg_json_optional(json, "device_ns", outcome->device_ns, GG_UNMEASURED);
    gg_json_number(json, "slices", outcome->slices);
    gg_json_optional(json, "longest_slice_ns", outcome->longest_slice_ns, GG_UNMEASURED);
    gg_json_word(json, split ? "split_by" : "whole_because", gg_reason_word(launch->reason));
    line.record.reason = gg_reason_word(launch->reason);
    line.record.device_ns = outcome->device_ns;
    line.record.slices = outcome->slices;
    line.record.error = outcome->error;
    if (outcome->host_clock)
        gg_json_word(json, "clock", "host");
    if (outcome->error)
        gg_json_word(json, "error", gg_error_name(launch->device->api, outcome->error));
    gg_line_end(&line);
}

static void log_error(const struct gg_launch *launch, int code)
{
    struct gg_line line;
    struct gg_json *json = begin_about(&line, "error", launch);
    gg_json_signed(json, "code", code);
    gg_json_word(json, "name", gg_error_name(launch->device->api, code));
    gg_line_end(&line);
    gg_log_flush();
}

void gg_report_launch(const struct gg_launch *launch, const struct gg_outcome *outcome)
{
    if (!running)
        return;
    gg_live_end(launch, outcome);
    gg_progress_end(launch);
    if (gg_report_wants_every_launch())
        gg_summary_add(launch, outcome);
    if (is_logging())
        log_launch(launch, outcome);
    if (is_logging() && outcome->error)
        log_error(launch, outcome->error);
    if (outcome->error)
        gg_explain_failure(launch, outcome->error);
    else if (outcome->slices > 1)
        gg_explain_split(launch, outcome);
}

void gg_report_flush(void)
{
    if (is_logging() && is_owner())
        gg_log_flush();
}

void gg_report_finish(void)
{
    if (!is_owner() || atomic_exchange(&finished, true))
        return;
    struct gg_shelter shelter = gg_shelter_enter();
    gg_log_unbuffer();
    gg_live_finish();
    gg_print(""); /* erases the progress of a launch that never ended */
    if (gg_line_is_wanted())
        gg_summary_log();
    if (prints_summary)
        gg_summary_print();
    if (gg_log_losses())
        gg_say(GG_INFO, "%" PRIu64 " records were lost from the log.", gg_log_losses());
    gg_shelter_leave(shelter);
}
