#include "report/summary.h"

#include "report/line.h"
#include "report/log.h"
#include "report/message.h"
#include "report/names.h"
#include "report/text.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
#include <uthash.h>

enum {
    TABLE_BYTES = 512 * 1024, /* kernels first met after this is spent count as "other" */
    PRINTED_KERNELS = 20,
    ENDING_SIZE = 256, /* of a record, after its list of kernels */
};

struct totals {
    uint64_t count, timed, total_ns, longest_slice_ns, splits, errors;
};

struct kernel {
    struct totals totals;
    UT_hash_handle hh;
    char name[];
};

/* Guards all below. It checks for errors for the same reason as the lock of the log. */
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static struct kernel *kernels;
static size_t table_bytes;
static struct totals all, unlisted;
static uint64_t whole[GG_REASON_COUNT + 1];

static void merge(struct totals *sum, const struct totals *part)
{
    sum->count += part->count;
    sum->timed += part->timed;
    sum->total_ns += part->total_ns;
    sum->splits += part->splits;
    sum->errors += part->errors;
    if (part->longest_slice_ns > sum->longest_slice_ns)
        sum->longest_slice_ns = part->longest_slice_ns;
}

static struct totals *totals_for(const char *name)
{
    size_t length = strlen(name), size = sizeof(struct kernel) + length + 1;
    struct kernel *kernel;
    HASH_FIND(hh, kernels, name, length, kernel);
    if (kernel)
        return &kernel->totals;
    if (size > TABLE_BYTES - table_bytes || !(kernel = calloc(1, size)))
        return &unlisted;
    memcpy(kernel->name, name, length + 1);
    HASH_ADD_KEYPTR(hh, kernels, kernel->name, length, kernel);
    if (!kernel->hh.tbl) {
        free(kernel);
        return &unlisted;
    }
    table_bytes += size;
    return &kernel->totals;
}

void gg_summary_add(const struct gg_launch *launch, const struct gg_outcome *outcome)
{
    bool timed = outcome->device_ns != GG_UNMEASURED;
    struct totals one = {
        .count = 1,
        .timed = timed,
        .total_ns = timed ? outcome->device_ns : 0,
        .longest_slice_ns =
            outcome->longest_slice_ns == GG_UNMEASURED ? 0 : outcome->longest_slice_ns,
        .splits = outcome->slices > 1,
        .errors = outcome->error != 0,
    };
    if (pthread_mutex_lock(&lock) != 0)
        return;
    int error = errno;
    merge(totals_for(launch->kernel ? launch->kernel : ""), &one);
    merge(&all, &one);
    whole[launch->reason] += !one.splits;
    pthread_mutex_unlock(&lock);
    errno = error;
}

/* Kernels that failed come first, so that no cut hides them; then the costliest. */
static int by_interest(const struct kernel *a, const struct kernel *b)
{
    if (!a->totals.errors != !b->totals.errors)
        return a->totals.errors ? -1 : 1;
    return (a->totals.total_ns < b->totals.total_ns) - (a->totals.total_ns > b->totals.total_ns);
}

static struct kernel *sorted_kernels(void)
{
    HASH_SORT(kernels, by_interest);
    return kernels;
}

static struct totals others_from(const struct kernel *kernel)
{
    struct totals others = unlisted;
    for (; kernel; kernel = kernel->hh.next)
        merge(&others, &kernel->totals);
    return others;
}

/* The record */

static void put_totals(struct gg_json *json, const struct totals *totals)
{
    gg_json_number(json, "count", totals->count);
    gg_json_optional(json, "total_ns", totals->timed ? totals->total_ns : GG_UNMEASURED,
                     GG_UNMEASURED);
    gg_json_optional(json, "longest_slice_ns", totals->longest_slice_ns, 0);
    gg_json_number(json, "splits", totals->splits);
    gg_json_number(json, "errors", totals->errors);
}

static void put_coverage(struct gg_json *json)
{
    gg_json_open(json, "coverage", '{');
    gg_json_number(json, "seen", all.count);
    gg_json_number(json, "split", all.splits);
    gg_json_open(json, "whole", '{');
    for (enum gg_reason reason = 0; reason <= GG_NO_REASON; reason++)
        if (whole[reason])
            gg_json_number(json, gg_reason_word(reason), whole[reason]);
    gg_json_close(json, '}');
    gg_json_close(json, '}');
}

static bool put_kernel_if_it_fits(struct gg_json *json, const struct kernel *kernel)
{
    struct gg_json before = *json;
    gg_json_open(json, NULL, '{');
    gg_line_kernel_name(json, kernel->name);
    put_totals(json, &kernel->totals);
    gg_json_close(json, '}');
    if (!json->overflowed && json->size - json->used >= ENDING_SIZE)
        return true;
    *json = before;
    return false;
}

static void put_kernels(struct gg_json *json)
{
    const struct kernel *kernel = sorted_kernels();
    gg_json_open(json, "kernels", '[');
    while (kernel && put_kernel_if_it_fits(json, kernel))
        kernel = kernel->hh.next;
    gg_json_close(json, ']');
    struct totals others = others_from(kernel);
    if (others.count) {
        gg_json_open(json, "other_kernels", '{');
        put_totals(json, &others);
        gg_json_close(json, '}');
    }
}

void gg_summary_log(void)
{
    if (pthread_mutex_lock(&lock) != 0)
        return;
    struct gg_line line;
    struct gg_json *json = gg_line_begin(&line, "summary", TABLE_BYTES);
    gg_json_number(json, "lost_records", gg_log_losses());
    put_coverage(json);
    put_kernels(json);
    pthread_mutex_unlock(&lock);
    gg_line_end(&line);
}

/* The table */

static void print_row(const char *name, const struct totals *totals)
{
    char line[512];
    snprintf(line, sizeof line, "  %9" PRIu64 " %9s %13s %7" PRIu64 " %7" PRIu64 "  %s\n",
             totals->count, totals->timed ? gg_duration_phrase(totals->total_ns).text : "-",
             totals->longest_slice_ns ? gg_duration_phrase(totals->longest_slice_ns).text : "-",
             totals->splits, totals->errors, gg_name_phrase(name).text);
    gg_print(line);
}

static void print_kernels(void)
{
    gg_print("   launches     total longest slice   split  errors  kernel\n");
    const struct kernel *kernel = sorted_kernels();
    for (int row = 0; kernel && row < PRINTED_KERNELS; row++, kernel = kernel->hh.next)
        print_row(kernel->name, &kernel->totals);
    struct totals others = others_from(kernel);
    if (others.count)
        print_row("(other kernels)", &others);
}

void gg_summary_print(void)
{
    if (pthread_mutex_lock(&lock) != 0)
        return;
    char line[512];
    snprintf(line, sizeof line,
             "gpuguard: summary of process %d: launches seen %" PRIu64 ", split %" PRIu64
             ", whole %" PRIu64 "\n",
             (int)getpid(), all.count, all.splits, all.count - all.splits);
    gg_print(line);
    if (all.count)
        print_kernels();
    for (enum gg_reason reason = 0; reason <= GG_NO_REASON; reason++) {
        snprintf(line, sizeof line, "  %9" PRIu64 " whole (%s): %s\n", whole[reason],
                 gg_reason_word(reason), gg_reason_text(reason));
        if (whole[reason])
            gg_print(line);
    }
    pthread_mutex_unlock(&lock);
    snprintf(line, sizeof line, "  %9" PRIu64 " records were lost from the log\n", gg_log_losses());
    if (gg_log_losses())
        gg_print(line);
}
