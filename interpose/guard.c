#include "interpose/guard.h"

#include "host/clock.h"
#include "host/digest.h"
#include "interpose/process.h"
#include "policy/cost.h"
#include "policy/numbers.h"
#include "policy/passes.h"
#include "policy/reserve.h"
#include "report/live.h"
#include "report/report.h"

#include <stdatomic.h>

#define SAMPLE_PERIOD_NS (50 * GG_MS)

static uint64_t identity_of(const struct gg_device *device)
{
    struct gg_hasher hasher;
    gg_hasher_init(&hasher);
    gg_hasher_add_string(&hasher, device->facts.platform);
    gg_hasher_add_string(&hasher, device->name);
    gg_hasher_add_string(&hasher, device->driver_version);
    gg_hasher_add(&hasher, &device->units, sizeof device->units);
    return gg_hasher_finish_short(&hasher);
}

void gg_introduce_device(struct gg_device *device)
{
    static atomic_uint devices;
    const struct gg_settings *settings = gg_active_settings();
    device->index = atomic_fetch_add(&devices, 1);
    device->identity = identity_of(device);
    if (settings->watchdog_ns == GG_WATCHDOG_DETECT)
        device->watchdog = gg_watchdog_detect(settings->sysroot, &device->facts);
    else
        device->watchdog =
            (struct gg_watchdog){.limit_ns = settings->watchdog_ns, .source = "GPUGUARD_WATCHDOG"};
    gg_active_settings_follow(device);
    gg_report_device(device);
}

uint64_t gg_next_queue_number(void)
{
    static atomic_uint_least64_t queues;
    return atomic_fetch_add(&queues, 1) + 1;
}

/* Launches that nobody will hear of are spared the shared counter and the clock. */
static void give_number(struct gg_launch *launch)
{
    static atomic_uint_least64_t launches;
    if (launch->number)
        return;
    launch->number = atomic_fetch_add(&launches, 1) + 1;
    launch->submitted_ns = gg_wall_ns();
}

static void announce_whole(const struct gg_launch *launch)
{
    const struct gg_estimate *estimate = &launch->estimate;
    if (launch->reason == GG_SHORT)
        return;
    if (gg_exceeds_max_items(gg_active_settings(), launch) && !launch->is_exempt)
        gg_warn_max_items_unmet(launch, true);
    if (gg_invades_reserve(gg_active_settings(), launch) && !launch->is_exempt)
        gg_warn_reserve_unmet(launch);
    if (estimate->known && gg_is_near_watchdog(launch->device, estimate->ns))
        gg_warn_whole_near_watchdog(launch, estimate->ns);
    bool may_be_long = estimate->known ? gg_is_over(estimate->ns, launch->device->slice_ns)
                                       : gg_launch_groups(launch) > launch->device->units;
    if (may_be_long && launch->number)
        gg_report_begin(launch);
}

/* A timing costs as much as dozens of short launches. One that has become long spends this time
 * within one pass, so it is not missed. */
static bool sample_is_due(void)
{
    static _Atomic uint64_t last_ns;
    uint64_t now_ns = gg_now_ns();
    if (now_ns - last_ns < SAMPLE_PERIOD_NS)
        return false;
    last_ns = now_ns;
    return true;
}

static enum gg_action admit_without_pass(struct gg_launch *launch, uint64_t key, bool sample)
{
    enum gg_action action = gg_decide(gg_active_settings(), launch);
    if (action == GG_FORWARD && (sample || gg_report_wants_every_launch()))
        action = GG_TIME;
    if (gg_throttle_is_on())
        action = launch->is_exempt ? action : gg_throttle_admit(launch, action);
    else if (action == GG_FORWARD && launch->reason == GG_SHORT)
        gg_pass_grant(key, launch);
    if (action != GG_FORWARD)
        give_number(launch);
    if (action != GG_SPLIT)
        announce_whole(launch);
    return action;
}

enum gg_action gg_admit(struct gg_launch *launch)
{
    uint64_t key = gg_pass_key(launch);
    enum gg_pass pass = gg_pass_use(key, launch);
    launch->number = 0;
    launch->ticket.budget = NULL;
    launch->is_exempt = gg_thread_is_exempt();
    enum gg_action action = GG_FORWARD;
    if (pass != GG_PASSED)
        action = admit_without_pass(launch, key, pass == GG_PASS_EXPIRED && sample_is_due());
    gg_live_submitted(launch, action != GG_FORWARD && !gg_throttle_needs_only_end(launch));
    return action;
}

static void learn(const struct gg_launch *launch, const struct gg_lesson *lesson)
{
    gg_cost_learn(launch, lesson);
    if (gg_is_over(lesson->whole_ns, launch->device->slice_ns))
        gg_passes_revoke();
}

bool gg_readmit(struct gg_launch *launch)
{
    if (gg_decide(gg_active_settings(), launch) == GG_SPLIT)
        return true;
    announce_whole(launch);
    return false;
}

void gg_keep_whole(struct gg_launch *launch, enum gg_reason reason)
{
    launch->reason = reason;
    if (reason == GG_OWN_FAILURE || reason == GG_SELF_TEST_FAILED || reason == GG_REBUILD_FAILED)
        gg_warn_unprotected(launch);
    announce_whole(launch);
}

struct gg_outcome gg_whole_outcome(int error, uint64_t start_ns, uint64_t device_ns)
{
    return (struct gg_outcome){.error = error,
                               .device_ns = device_ns,
                               .slices = 1,
                               .longest_slice_ns = device_ns,
                               .start_ns = start_ns};
}

void gg_finish_whole(struct gg_launch *launch, const struct gg_outcome *outcome)
{
    give_number(launch);
    gg_throttle_launch_ended(launch, outcome);
    if (!gg_throttle_needs_only_end(launch))
        gg_live_busy(launch, outcome->device_ns);
    bool measured = !outcome->error && outcome->device_ns != GG_UNMEASURED;
    /* The host's clock counts the wait in the queue too: it can prove a launch short, not long. */
    if (measured && !(outcome->host_clock && outcome->device_ns > launch->device->slice_ns))
        learn(launch, &(struct gg_lesson){.whole_ns = outcome->device_ns});
    bool may_be_waiting = outcome->host_clock && launch->reason == GG_SHORT;
    if (measured && !may_be_waiting && outcome->slices == 1 &&
        gg_is_near_watchdog(launch->device, outcome->device_ns))
        gg_warn_whole_near_watchdog(launch, outcome->device_ns);
    gg_report_launch(launch, outcome);
}

struct gg_plan_input gg_plan_input_for(const struct gg_launch *launch, struct gg_cutting cutting)
{
    const struct gg_settings *settings = gg_active_settings();
    uint64_t units = launch->confined_units ? launch->confined_units : launch->device->units;
    uint64_t most_groups =
        settings->max_items ? gg_max(settings->max_items / gg_group_items(launch), 1) : 0;
    cutting.wave = gg_scale(cutting.wave, units, launch->device->units);
    if (gg_invades_reserve(settings, launch)) {
        cutting.wave = units = gg_usable_units(settings, units);
        most_groups = most_groups ? gg_min(most_groups, units) : units;
    }
    return (struct gg_plan_input){.groups = {gg_groups_along(launch, 0), gg_groups_along(launch, 1),
                                             gg_groups_along(launch, 2)},
                                  .units = units,
                                  .target_ns = launch->device->slice_ns,
                                  .watchdog_ns = launch->device->watchdog.limit_ns,
                                  .most_groups = most_groups,
                                  .forced = settings->split == GG_SPLIT_FORCE,
                                  .cutting = cutting,
                                  .estimate = launch->estimate};
}

static void report_slice(void *listener, const struct gg_slice *finished)
{
    struct gg_split *split = listener;
    struct gg_slice slice = *finished;
    slice.start_ns += split->wall_offset_ns;
    if (slice.index == 0)
        split->pace.outcome.start_ns = slice.start_ns;
    gg_throttle_slice_ended(split->launch, slice.device_ns);
    gg_report_slice(split->launch, &slice);
    gg_report_progress(split->launch, slice.first + slice.count, split->pace.outcome.start_ns);
    if (slice.device_ns > 10 * GG_MS)
        gg_report_flush();
    /* Said now, since the launch may last for hours, or not survive its next slice. */
    if (split->pace.plan.floor_groups)
        gg_warn_floor(split->launch, split->pace.plan.floor_ns);
}

void gg_split_start(struct gg_split *split, struct gg_launch *launch, struct gg_cutting cutting,
                    struct gg_slicer slicer)
{
    uint64_t max_items = gg_active_settings()->max_items;
    struct gg_plan_input input = gg_plan_input_for(launch, cutting);
    gg_throttle_await_place(launch);
    *split = (struct gg_split){.launch = launch, .wall_offset_ns = gg_wall_ns() - gg_now_ns()};
    gg_pace_start(&split->pace, &input, slicer);
    split->pace.on_slice = report_slice;
    split->pace.listener = split;
    if (max_items && gg_group_items(launch) > max_items)
        gg_warn_max_items_unmet(launch, false);
    gg_report_begin(launch);
}

/* A throttled slice is asked for only once the one before it has been booked. */
static bool must_hold(struct gg_split *split)
{
    const struct gg_pace *pace = &split->pace;
    split->wait_ns = 0;
    if (split->is_stopping || !split->launch->ticket.budget)
        return split->is_stopping;
    if (gg_pace_in_flight(pace) || gg_pace_all_submitted(pace))
        return true;
    split->wait_ns = gg_throttle_ask_turn(split->launch, &split->waiting,
                                          gg_plan_expected_ns(&pace->plan, pace->plan.size));
    return split->wait_ns != 0;
}

bool gg_split_step(struct gg_split *split)
{
    split->pace.held = must_hold(split);
    return gg_pace_step(&split->pace, gg_now_ns());
}

void gg_split_pause(const struct gg_split *split)
{
    if (split->wait_ns)
        gg_sleep_ns(split->wait_ns);
    else
        gg_pause_between_polls(gg_now_ns() - split->pace.progress_ns);
}

void gg_split_finish(struct gg_split *split)
{
    const struct gg_pace *pace = &split->pace;
    const struct gg_plan *plan = &pace->plan;
    struct gg_outcome outcome = pace->outcome;
    bool complete = gg_plan_is_done(plan) && !gg_pace_in_flight(pace) && !outcome.error;
    if (complete) {
        uint64_t safe_groups = plan->safe_groups ? plan->safe_groups : plan->last_count;
        learn(split->launch, &(struct gg_lesson){.whole_ns = gg_pace_whole_ns(pace),
                                                 .was_split = true,
                                                 .rescues = pace->rescues,
                                                 .safe_groups = safe_groups,
                                                 .floor_groups = plan->floor_groups,
                                                 .floor_ns = plan->floor_ns});
    } else if (!outcome.error) {
        outcome.device_ns = GG_UNMEASURED;
    }
    outcome.slices = gg_max(outcome.slices, 1);
    gg_throttle_launch_ended(split->launch, NULL);
    gg_report_launch(split->launch, &outcome);
    gg_report_flush();
}
