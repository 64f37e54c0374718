/* How much longer a launch seems between two events than it takes without them: about the time
 * between two events with nothing between them. It is read on the program's own streams, since on
 * an idle one the host's pace would be measured instead. */
#ifndef GG_CUDA_TIMESTAMP_COST_H
#define GG_CUDA_TIMESTAMP_COST_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Of one device. Starts zeroed. */
struct gg_cuda_timestamp_cost {
    atomic_uint asked, answered;
    _Atomic uint64_t least_ns;
};

/* True a few times, and each time the caller should time an empty span. */
bool gg_cuda_timestamp_cost_wants_reading(struct gg_cuda_timestamp_cost *cost);
void gg_cuda_timestamp_cost_add_reading(struct gg_cuda_timestamp_cost *cost, uint64_t ns);
/* 0 until it is known. */
uint64_t gg_cuda_timestamp_cost_ns(const struct gg_cuda_timestamp_cost *cost);

#endif
