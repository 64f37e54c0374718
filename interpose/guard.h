/* The way of a launch through policy and report, shared by both back ends:
 *
 *     gg_admit says GG_FORWARD  pass it on and forget it
 *                   GG_TIME     pass it on, and later call gg_finish_whole
 *                   GG_SPLIT    run a struct gg_split; or gg_keep_whole, and go on as for GG_TIME
 *
 * Just before passing a launch on, call gg_throttle_await_turn.
 * If the driver refuses a launch, call gg_finish_whole with the error in any of these cases. */
#ifndef GG_INTERPOSE_GUARD_H
#define GG_INTERPOSE_GUARD_H

#include "interpose/throttle.h"
#include "policy/pace.h"

/* Finds the watchdog, fills the rest of `device` and logs it. */
void gg_introduce_device(struct gg_device *device);
uint64_t gg_next_queue_number(void);

enum gg_action gg_admit(struct gg_launch *launch);
/* Decides again, for a launch that has waited while others taught us. True if it is still to be
 * split; otherwise as after gg_keep_whole. */
bool gg_readmit(struct gg_launch *launch);
void gg_keep_whole(struct gg_launch *launch, enum gg_reason reason);
/* `device_ns` may be GG_UNMEASURED, and `start_ns` (wall clock) 0. */
struct gg_outcome gg_whole_outcome(int error, uint64_t start_ns, uint64_t device_ns);
/* Learns from a launch that was not paced, and reports it. */
void gg_finish_whole(struct gg_launch *launch, const struct gg_outcome *outcome);

/* Must stay in place from start to finish. */
struct gg_split {
    struct gg_launch *launch;
    struct gg_pace pace;
    uint64_t wall_offset_ns;
    bool is_stopping; /* set by the caller: no further slice is wanted for now */
    struct gg_waiting waiting;
    uint64_t wait_ns; /* that the throttle asked for */
};

struct gg_plan_input gg_plan_input_for(const struct gg_launch *launch, struct gg_cutting cutting);
/* Logs `begin`. Submits nothing yet. */
void gg_split_start(struct gg_split *split, struct gg_launch *launch, struct gg_cutting cutting,
                    struct gg_slicer slicer);
/* As gg_pace_step. */
bool gg_split_step(struct gg_split *split);
/* The pause between two steps. */
void gg_split_pause(const struct gg_split *split);
/* Learns and reports; also for a launch that is given up before its end. */
void gg_split_finish(struct gg_split *split);

#endif
