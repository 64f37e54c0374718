/* Records and warnings of the throttle. Each warning is given once. */
#ifndef GG_REPORT_THROTTLE_H
#define GG_REPORT_THROTTLE_H

#include "policy/launch.h"

enum gg_hold_cause { GG_HELD_BY_SHARE, GG_HELD_BY_TEMP, GG_HELD_BY_INFLIGHT, GG_HELD_BY_RESERVE };

/* A time for which a launch or its next slice was held back. */
struct gg_hold {
    const struct gg_launch *launch;
    enum gg_hold_cause cause;
    uint64_t start_ns; /* wall clock */
    uint64_t held_ns;
    unsigned share_percent; /* in force */
    bool has_temperature;
    int celsius;
};

/* As in the log. Any other number is "unknown". */
const char *gg_hold_cause_word(unsigned cause);

/* When the hold has ended. */
void gg_report_throttle(const struct gg_hold *hold);
/* `method` is a word for the log. */
void gg_report_reserve(const struct gg_device *device, const char *method, uint64_t usable_units);

void gg_warn_no_sensor(const struct gg_device *device);
void gg_warn_too_hot(const struct gg_device *device, int celsius, bool cannot_cool);
void gg_warn_no_group(const char *group, int error);
void gg_warn_inflight_waived(const struct gg_launch *launch);
/* A whole launch took `ns`, far more than a turn. */
void gg_warn_share_uneven(const struct gg_launch *launch, uint64_t ns);
/* The launch runs whole (launch->reason), on every unit. */
void gg_warn_reserve_unmet(const struct gg_launch *launch);
void gg_warn_partition_busy(const struct gg_launch *launch);
void gg_warn_reserve_too_large(const struct gg_device *device, uint64_t usable_units);

#endif
