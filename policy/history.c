#include "policy/history.h"

#include "host/clock.h"
#include "policy/numbers.h"
#include "policy/plan.h"

#include <string.h>

/* A kernel with this many cheap answers has restless arguments, such as padding in a structure. */
enum { RESTLESS_ANSWERS = 8 };
/* Timing costs a few microseconds: nothing beside a long launch, much beside a short one. */
enum { FIRST_TIMINGS = 2, TIME_ONE_IN = 256 };
#define ALWAYS_TIME_NS GG_MS
/* Cost that hides in a buffer may return, but one disturbed timing must not slow a kernel for good.
 */
enum { WARY_LAUNCHES = 64 };

static uint64_t rounds(const struct gg_launch *launch, uint64_t groups)
{
    return gg_max(gg_divide_up(groups, gg_max(launch->device->units, 1)), 1);
}

static struct gg_answer *find_answer(struct gg_history *history, uint64_t key)
{
    for (uint32_t i = 0; i < history->answers_given && i < GG_ANSWERS; i++)
        if (history->answers[i].arguments_key == key)
            return &history->answers[i];
    return NULL;
}

static uint64_t scaled_ns(const struct gg_answer *answer, const struct gg_launch *launch)
{
    return gg_scale(answer->ns, rounds(launch, gg_launch_groups(launch)),
                    rounds(launch, answer->groups));
}

/* Supposes that cost doubles with each doubling or halving of an argument beyond those seen. */
static uint64_t bound_ns(const struct gg_history *history, const struct gg_launch *launch)
{
    uint64_t doublings = 0;
    for (size_t i = 0; i < GG_MAGNITUDES; i++) {
        uint8_t value = launch->arguments.magnitudes[i];
        doublings += value > history->highest[i] ? value - history->highest[i] : 0;
        doublings += value < history->lowest[i] ? history->lowest[i] - value : 0;
    }
    uint64_t ns = gg_scale(history->worst_round_ns, rounds(launch, gg_launch_groups(launch)), 1);
    return gg_scale(ns, UINT64_C(1) << gg_min(doublings, 60), 1);
}

bool gg_history_estimate(struct gg_history *history, struct gg_launch *launch)
{
    struct gg_estimate *estimate = &launch->estimate;
    struct gg_answer *answer = find_answer(history, gg_arguments_key(&launch->arguments));
    *estimate = (struct gg_estimate){.rescues = history->rescues};
    if (answer) {
        *estimate = (struct gg_estimate){.known = true,
                                         .is_exact = answer->groups == gg_launch_groups(launch),
                                         .finished_split = answer->finished_split != 0,
                                         .was_oversize = answer->wariness != 0,
                                         .rescues = history->rescues,
                                         .ns = scaled_ns(answer, launch),
                                         .safe_groups = answer->safe_groups,
                                         .floor_groups = answer->floor_groups,
                                         .floor_ns = answer->floor_ns};
    } else if (history->answers_given >= RESTLESS_ANSWERS) {
        uint64_t ns = bound_ns(history, launch);
        estimate->known = ns <= launch->device->slice_ns;
        estimate->ns = estimate->known ? ns : 0;
    }
    if (answer && answer->timings < FIRST_TIMINGS) {
        answer->timings++;
        return true;
    }
    return !estimate->known || history->ever_oversize || estimate->ns >= ALWAYS_TIME_NS ||
           ++history->launches % TIME_ONE_IN == 0;
}

static struct gg_answer *add_answer(struct gg_history *history, const struct gg_launch *launch)
{
    const uint8_t *magnitudes = launch->arguments.magnitudes;
    if (!history->answers_given)
        memcpy(history->lowest, magnitudes, GG_MAGNITUDES);
    for (size_t i = 0; i < GG_MAGNITUDES; i++) {
        history->lowest[i] = (uint8_t)gg_min(history->lowest[i], magnitudes[i]);
        history->highest[i] = (uint8_t)gg_max(history->highest[i], magnitudes[i]);
    }
    struct gg_answer *answer = &history->answers[history->answers_given++ % GG_ANSWERS];
    *answer = (struct gg_answer){.arguments_key = gg_arguments_key(&launch->arguments)};
    return answer;
}

/* A small grid's time is mostly overhead, and would make every large one look oversize. */
static bool supersedes(const struct gg_answer *answer, uint64_t groups, uint64_t ns)
{
    return groups >= answer->groups / 2 || ns > gg_max(answer->ns, ALWAYS_TIME_NS);
}

static void learn_slicing(struct gg_answer *answer, const struct gg_lesson *lesson)
{
    answer->finished_split = true;
    /* Trust grows no faster than slices do. */
    answer->safe_groups = answer->safe_groups ? gg_min(lesson->safe_groups, 2 * answer->safe_groups)
                                              : lesson->safe_groups;
    answer->floor_groups = lesson->floor_groups;
    answer->floor_ns = lesson->floor_ns;
}

/* Launch overhead hides the cost of a round, unless there are many or they are long. */
static void raise_worst_round(struct gg_history *history, const struct gg_launch *launch,
                              uint64_t ns)
{
    uint64_t round_ns = gg_divide_up(ns, rounds(launch, gg_launch_groups(launch)));
    history->worst_round_ns = gg_max(history->worst_round_ns, gg_max(round_ns, 1));
}

bool gg_history_learn(struct gg_history *history, const struct gg_launch *launch,
                      const struct gg_lesson *lesson)
{
    struct gg_answer *answer = find_answer(history, gg_arguments_key(&launch->arguments));
    bool oversize = gg_is_over(lesson->whole_ns, launch->device->slice_ns);
    bool is_new = !answer;
    if (is_new)
        answer = add_answer(history, launch);
    if (is_new || oversize)
        raise_worst_round(history, launch, lesson->whole_ns);
    bool notable = is_new || oversize || answer->wariness || lesson->was_split;
    if (supersedes(answer, gg_launch_groups(launch), lesson->whole_ns)) {
        answer->groups = gg_launch_groups(launch);
        answer->ns = lesson->whole_ns;
    }
    if (lesson->was_split) {
        learn_slicing(answer, lesson);
        history->rescues = lesson->rescues;
    } else if (oversize) {
        answer->safe_groups = 0; /* it was learned from cheaper launches */
    }
    history->ever_oversize |= oversize;
    if (oversize)
        answer->wariness = WARY_LAUNCHES;
    else if (answer->wariness)
        answer->wariness--;
    return notable;
}
