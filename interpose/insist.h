/* For calls that we cannot do without: they are tried again for a while if the driver is short of
 * memory. */
#ifndef GG_INTERPOSE_INSIST_H
#define GG_INTERPOSE_INSIST_H

#include "host/clock.h"

#include <stdbool.h>

enum { GG_MOST_TRIES = 200 };

static inline bool gg_pause_to_try_again(unsigned tries)
{
    gg_sleep_ns(GG_MS);
    return tries < GG_MOST_TRIES;
}

#define GG_INSIST(call, shortage)                                                           \
    for (unsigned tries = 1; (call) == (shortage) && gg_pause_to_try_again(tries); tries++) \
    continue

#define GG_CL_INSIST(call) GG_INSIST(call, CL_OUT_OF_HOST_MEMORY)
#define GG_CU_INSIST(call) GG_INSIST(call, CUDA_ERROR_OUT_OF_MEMORY)

#endif
