#include "cli/report/findings.h"

#include "cli/report/timeline.h"
#include "cli/report/trace.h"
#include "policy/numbers.h"
#include "report/message.h"
#include "report/names.h"

#include <stdio.h>

enum { KERNELS_BYTES = 20 * 1024 * 1024, DURATIONS_BYTES = 20 * 1024 * 1024 };

void gg_findings_init(struct gg_findings *findings)
{
    *findings = (struct gg_findings){
        .tally = {.bytes_for_kernels = KERNELS_BYTES, .bytes_for_durations = DURATIONS_BYTES},
        .first_ns = GG_ABSENT};
}

static uint64_t given_or(uint64_t value, uint64_t otherwise)
{
    return value == GG_ABSENT ? otherwise : value;
}

static void add_to_group(struct gg_groups *groups, const char *name, uint64_t ns,
                         const struct gg_kernel_tally *kernel)
{
    struct gg_group *group = groups->list, *end = group + groups->count;
    while (group < end && strncmp(group->name, name, sizeof group->name - 1) != 0)
        group++;
    if (group == groups->list + GG_MOST_GROUPS)
        return;
    if (group == end) {
        snprintf(group->name, sizeof group->name, "%s", name);
        group->first_kernel = kernel;
        groups->count++;
    }
    group->count++;
    group->ns = gg_min(group->ns + ns, INT64_MAX);
}

static void draw(struct gg_findings *findings, const struct gg_span *span)
{
    if (findings->trace)
        gg_trace_add(findings->trace, span);
    if (findings->timeline)
        gg_timeline_add(findings->timeline, span);
}

/* One whose start is not known is taken to have ended when it was logged. */
static struct gg_span span_of(const struct gg_run *run, const struct gg_log_record *record,
                              enum gg_span_kind kind, uint64_t busy_ns)
{
    uint64_t start_ns =
        given_or(record->start_ns, record->time_ns - gg_min(busy_ns, record->time_ns));
    return (struct gg_span){.kind = kind,
                            .run = run,
                            .device = record->device,
                            .queue = record->queue,
                            .start_ns = start_ns,
                            .end_ns = start_ns + busy_ns,
                            .busy_ns = busy_ns,
                            .record = record};
}

static struct gg_kernel_tally *kernel_of(struct gg_findings *findings,
                                         const struct gg_log_record *record)
{
    return record->kernel ? gg_tally_kernel(&findings->tally, record->kernel) : NULL;
}

static enum gg_reason reason_of(struct gg_findings *findings, const char *word)
{
    if (!word)
        return GG_NO_REASON;
    if (!strcmp(word, gg_reason_word(findings->recent_reason)))
        return findings->recent_reason;
    enum gg_reason reason = 0;
    while (reason < GG_NO_REASON && strcmp(word, gg_reason_word(reason)) != 0)
        reason++;
    return findings->recent_reason = reason;
}

static const char *take_launch(struct gg_findings *findings, struct gg_run *run,
                               const struct gg_log_record *record)
{
    if (!record->kernel)
        return "it is a launch with no \"kernel\"";
    struct gg_outcome outcome = {.error = record->error != NULL,
                                 .device_ns = record->device_ns,
                                 .slices = given_or(record->slices, 1),
                                 .longest_slice_ns = record->longest_slice_ns};
    struct gg_span span = span_of(run, record, outcome.slices > 1 ? GG_SPAN_SPLIT : GG_SPAN_WHOLE,
                                  given_or(record->device_ns, 0));
    struct gg_kernel_tally *kernel = kernel_of(findings, record);
    gg_tally_launch(&findings->tally, kernel, reason_of(findings, record->whole_because), &outcome);
    run->launches++;
    run->device_ns = gg_min(run->device_ns + span.busy_ns, INT64_MAX);
    span.kernel = run->last_kernel = kernel;
    struct gg_underway *underway = gg_run_underway(run, record->launch);
    if (underway) {
        span.end_ns = gg_max(span.end_ns, underway->last_end_ns);
        gg_run_forget(&findings->runs, run, underway);
    }
    if (record->error) {
        add_to_group(&findings->errors, record->error, 0, kernel);
        span.kind = GG_SPAN_FAILURE;
    }
    draw(findings, &span);
    return NULL;
}

static const char *take_slice(struct gg_findings *findings, struct gg_run *run,
                              const struct gg_log_record *record)
{
    struct gg_span span = span_of(run, record, GG_SPAN_SLICE, given_or(record->device_ns, 0));
    struct gg_underway *underway = gg_run_underway(run, record->launch);
    if (underway) {
        underway->slices++;
        underway->groups_done =
            gg_min(underway->groups_done + given_or(record->groups, 0), INT64_MAX);
        underway->device_ns = gg_min(underway->device_ns + span.busy_ns, INT64_MAX);
        underway->longest_slice_ns = gg_max(underway->longest_slice_ns, span.busy_ns);
        underway->last_end_ns = gg_max(underway->last_end_ns, span.end_ns);
        span.device = underway->device;
        span.queue = underway->queue;
        span.kernel = underway->kernel;
    }
    draw(findings, &span);
    return NULL;
}

static const char *take_throttle(struct gg_findings *findings, struct gg_run *run,
                                 const struct gg_log_record *record)
{
    struct gg_span span = span_of(run, record, GG_SPAN_HOLD, given_or(record->held_ns, 0));
    struct gg_kernel_tally *kernel = kernel_of(findings, record);
    gg_tally_hold(&findings->tally, kernel, span.busy_ns);
    add_to_group(&findings->holds, record->cause ? record->cause : "unknown", span.busy_ns, kernel);
    span.kernel = kernel;
    span.queue = GG_ABSENT;
    if (span.busy_ns)
        draw(findings, &span);
    return NULL;
}

static const char *take_begin(struct gg_findings *findings, struct gg_run *run,
                              const struct gg_log_record *record)
{
    gg_run_begin(&findings->runs, run, record, kernel_of(findings, record));
    return NULL;
}

static const char *take_device(struct gg_findings *findings, struct gg_run *run,
                               const struct gg_log_record *record)
{
    (void)run;
    gg_runs_add_device(&findings->runs, record);
    return NULL;
}

static const char *take_start(struct gg_findings *findings, struct gg_run *run,
                              const struct gg_log_record *record)
{
    (void)findings;
    if (run->pid == GG_ABSENT)
        return NULL;
    if (run->has_start)
        gg_say_once(GG_WARN, NULL, "the log of %s was given twice, and is counted twice.",
                    gg_run_phrase(run).text);
    run->has_start = true;
    run->rank = record->rank;
    snprintf(run->host, sizeof run->host, "%s", record->host ? record->host : "");
    snprintf(run->command, sizeof run->command, "%s", record->command ? record->command : "");
    return NULL;
}

static const char *take_summary(struct gg_findings *findings, struct gg_run *run,
                                const struct gg_log_record *record)
{
    run->has_summary = true;
    run->lost_records = given_or(record->lost_records, 0);
    findings->lost_records = gg_min(findings->lost_records + run->lost_records, INT64_MAX);
    return NULL;
}

const char *gg_findings_take(const struct gg_log_record *record, void *context)
{
    static const struct {
        const char *type;
        const char *(*take)(struct gg_findings *, struct gg_run *, const struct gg_log_record *);
    } takers[] = {{"launch", take_launch},  {"slice", take_slice},   {"throttle", take_throttle},
                  {"begin", take_begin},    {"device", take_device}, {"start", take_start},
                  {"summary", take_summary}};
    struct gg_findings *findings = context;
    if (!record->type || record->v == GG_ABSENT || record->time_ns == GG_ABSENT ||
        record->pid == GG_ABSENT)
        return "it lacks one of \"v\", \"type\", \"time_ns\" and \"pid\"";
    if (record->v != 1)
        return "its \"v\" is not 1, so it needs a later gpuguard";
    struct gg_run *run = gg_run_of(&findings->runs, record);
    run->first_ns = gg_min(run->first_ns, record->time_ns);
    run->last_ns = gg_max(run->last_ns, record->time_ns);
    for (size_t i = 0; i < sizeof takers / sizeof *takers; i++)
        if (!strcmp(record->type, takers[i].type))
            return takers[i].take(findings, run, record);
    /* A failed launch is counted from its own record. */
    if (strcmp(record->type, "error") != 0 && strcmp(record->type, "finding") != 0)
        gg_say_once(GG_WARN, record->type, "ignored records of the unknown type \"%s\".",
                    gg_name_phrase(record->type).text);
    return NULL;
}

static void count_unfinished(struct gg_findings *findings, struct gg_run *run)
{
    for (const struct gg_underway *launch = run->underway; launch; launch = launch->hh.next) {
        gg_tally_unfinished(&findings->tally, launch->kernel, launch->device_ns,
                            launch->longest_slice_ns);
        run->device_ns = gg_min(run->device_ns + launch->device_ns, INT64_MAX);
    }
}

static void draw_unfinished(struct gg_findings *findings, const struct gg_run *run)
{
    for (const struct gg_underway *launch = run->underway; launch; launch = launch->hh.next)
        draw(findings, &(struct gg_span){.kind = GG_SPAN_UNFINISHED,
                                         .run = run,
                                         .device = launch->device,
                                         .queue = launch->queue,
                                         .kernel = launch->kernel,
                                         .start_ns = launch->began_ns,
                                         .end_ns = gg_max(run->last_ns, launch->last_end_ns)});
}

static int by_place(const struct gg_run *a, const struct gg_run *b)
{
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->first_ns > b->first_ns) - (a->first_ns < b->first_ns);
}

void gg_findings_close(struct gg_findings *findings)
{
    HASH_SORT(findings->runs.table, by_place);
    for (struct gg_run *run = findings->runs.table; run; run = run->hh.next) {
        findings->first_ns = gg_min(findings->first_ns, run->first_ns);
        findings->last_ns = gg_max(findings->last_ns, run->last_ns);
        count_unfinished(findings, run);
        draw_unfinished(findings, run);
    }
    gg_tally_sort(&findings->tally);
}

void gg_findings_release(struct gg_findings *findings)
{
    gg_tally_release(&findings->tally);
    gg_runs_release(&findings->runs);
}
