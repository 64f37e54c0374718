/* What is known of one kernel, with one local size, on one kind of device. Plain data, so that it
 * can be stored as it is. */
#ifndef GG_POLICY_HISTORY_H
#define GG_POLICY_HISTORY_H

#include "policy/launch.h"

enum { GG_ANSWERS = 16 };

/* The cost with arguments of one rough magnitude. */
struct gg_answer {
    uint64_t arguments_key;
    uint64_t groups, ns;
    uint64_t safe_groups, floor_groups, floor_ns;
    uint8_t finished_split;
    uint8_t wariness; /* short launches still to be split because one was oversize */
    uint8_t timings;  /* asked for, up to a few */
};

struct gg_history {
    uint32_t answers_given; /* ever; the latest GG_ANSWERS are kept */
    uint32_t launches;
    uint8_t ever_oversize;
    uint8_t rescues;
    /* Bounds over all answers, for kernels whose arguments never settle. */
    uint64_t worst_round_ns;
    uint8_t lowest[GG_MAGNITUDES], highest[GG_MAGNITUDES];
    struct gg_answer answers[GG_ANSWERS];
};

/* What one launch showed. */
struct gg_lesson {
    uint64_t whole_ns;
    bool was_split;
    /* Only if it was split; as in struct gg_estimate. */
    uint8_t rescues;
    uint64_t safe_groups, floor_groups, floor_ns;
};

/* Sets the launch's estimate. True if the launch should be timed. */
bool gg_history_estimate(struct gg_history *history, struct gg_launch *launch);
/* True if it changed enough to be worth storing. */
bool gg_history_learn(struct gg_history *history, const struct gg_launch *launch,
                      const struct gg_lesson *lesson);

#endif
