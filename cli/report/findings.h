/* All that the report learns from records, in bounded memory. */
#ifndef GG_CLI_REPORT_FINDINGS_H
#define GG_CLI_REPORT_FINDINGS_H

#include "cli/report/span.h"

enum { GG_MOST_GROUPS = 64 };

/* Failures with one error, or holds with one cause. */
struct gg_group {
    char name[64];
    uint64_t count, ns;
    const struct gg_kernel_tally *first_kernel; /* or NULL */
};

struct gg_groups {
    size_t count;
    struct gg_group list[GG_MOST_GROUPS];
};

struct gg_findings {
    struct gg_tally tally;
    struct gg_runs runs;
    struct gg_groups errors, holds;
    uint64_t first_ns, last_ns, damaged_lines, lost_records;
    enum gg_reason recent_reason;
    struct gg_trace *trace;       /* or NULL */
    struct gg_timeline *timeline; /* or NULL */
};

void gg_findings_init(struct gg_findings *findings);
gg_record_taker gg_findings_take;
/* After the last record. */
void gg_findings_close(struct gg_findings *findings);
void gg_findings_release(struct gg_findings *findings);

#endif
