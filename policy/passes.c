#include "policy/passes.h"

#include "host/clock.h"
#include "policy/numbers.h"

#include <stdatomic.h>

/* A pass is one word: most of its key, the estimate in microseconds, and the uses left. Racing
 * threads can only miscount its uses, so plain loads and stores will do. */
enum { USE_BITS = 8, US_BITS = 10, KEY_SHIFT = USE_BITS + US_BITS, PLACES = 2048 };
enum { USE_MASK = (1 << USE_BITS) - 1, US_MASK = (1 << US_BITS) - 1 };

static _Atomic uint64_t passes[PLACES];
static _Atomic uint64_t revocations;

static uint64_t mix(uint64_t key, uint64_t value)
{
    key = (key ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return key ^ key >> 32;
}

uint64_t gg_pass_key(const struct gg_launch *launch)
{
    /* Each queue has passes of its own, so that threads do not write to one word. */
    uint64_t key = mix(mix(launch->kernel_id, (uintptr_t)launch->device), launch->queue);
    for (unsigned dim = 0; dim < launch->dims; dim++)
        key = mix(mix(key, launch->global[dim]), launch->local[dim]);
    key = mix(key, atomic_load_explicit(&revocations, memory_order_acquire));
    return mix(key, gg_arguments_key(&launch->arguments));
}

enum gg_pass gg_pass_use(uint64_t key, struct gg_launch *launch)
{
    _Atomic uint64_t *place = &passes[key % PLACES];
    uint64_t pass = atomic_load_explicit(place, memory_order_relaxed);
    if (!pass || pass >> KEY_SHIFT != key >> KEY_SHIFT)
        return GG_NO_PASS;
    bool expired = !(pass & USE_MASK);
    atomic_store_explicit(place, expired ? 0 : pass - 1, memory_order_relaxed);
    if (expired)
        return GG_PASS_EXPIRED;
    launch->reason = GG_SHORT;
    launch->estimate =
        (struct gg_estimate){.known = true, .ns = (pass >> USE_BITS & US_MASK) * GG_US};
    return GG_PASSED;
}

void gg_pass_grant(uint64_t key, const struct gg_launch *launch)
{
    uint64_t us = gg_divide_up(launch->estimate.ns, GG_US);
    if (us <= US_MASK)
        atomic_store_explicit(&passes[key % PLACES],
                              key >> KEY_SHIFT << KEY_SHIFT | us << USE_BITS | GG_PASS_USES,
                              memory_order_relaxed);
}

void gg_passes_revoke(void)
{
    atomic_fetch_add(&revocations, 1);
}
