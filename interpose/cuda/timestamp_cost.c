#include "interpose/cuda/timestamp_cost.h"

#include "host/clock.h"
#include "report/message.h"

/* Any disturbance lengthens a reading, so the least one counts. */
enum { FEWEST_READINGS = 8, MOST_READINGS = 16 };

bool gg_cuda_timestamp_cost_wants_reading(struct gg_cuda_timestamp_cost *cost)
{
    return cost->asked < MOST_READINGS && atomic_fetch_add(&cost->asked, 1) < MOST_READINGS;
}

void gg_cuda_timestamp_cost_add_reading(struct gg_cuda_timestamp_cost *cost, uint64_t ns)
{
    uint64_t least_ns = cost->least_ns, reading_ns = ns ? ns : 1; /* 0 stands for none */
    while ((!least_ns || reading_ns < least_ns) &&
           !atomic_compare_exchange_weak(&cost->least_ns, &least_ns, reading_ns))
        ;
    if (atomic_fetch_add(&cost->answered, 1) + 1 == MOST_READINGS)
        gg_say(GG_DEBUG, "a timestamp costs the device %.1f us", (double)cost->least_ns / GG_US);
}

uint64_t gg_cuda_timestamp_cost_ns(const struct gg_cuda_timestamp_cost *cost)
{
    return cost->answered >= FEWEST_READINGS ? cost->least_ns : 0;
}
