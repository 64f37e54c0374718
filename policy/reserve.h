/* How many compute units a launch may use. */
#ifndef GG_POLICY_RESERVE_H
#define GG_POLICY_RESERVE_H

#include "policy/launch.h"
#include "policy/numbers.h"
#include "policy/settings.h"

/* A percentage is rounded up. May be all of them, or more. */
static inline uint64_t gg_reserved_units(const struct gg_settings *settings, uint64_t units)
{
    if (!(settings->reserve & GG_RESERVE_IS_SHARE))
        return settings->reserve;
    return gg_divide_up(units * (settings->reserve & ~GG_RESERVE_IS_SHARE), GG_WHOLE_SHARE);
}

/* At least one. */
static inline uint64_t gg_usable_units(const struct gg_settings *settings, uint64_t units)
{
    return gg_max(units - gg_min(units, gg_reserved_units(settings, units)), 1);
}

/* True if the launch, run whole, would spread over reserved units. */
static inline bool gg_invades_reserve(const struct gg_settings *settings,
                                      const struct gg_launch *launch)
{
    uint64_t units = launch->device->units;
    if (!settings->reserve || launch->confined_units || units < 2)
        return false;
    return !launch->dims || gg_launch_groups(launch) > gg_usable_units(settings, units);
}

#endif
