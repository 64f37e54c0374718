/* GPUGUARD_POISON: what fresh device memory is filled with. */
#ifndef GG_INTERPOSE_POISON_H
#define GG_INTERPOSE_POISON_H

#include "report/message.h"

/* A NaN as a half, a float and a double, and a huge number as any integer. */
#define GG_POISON 0x7ff77ff7U

static inline void gg_warn_unpoisoned(int code)
{
    gg_say_once(GG_WARN, "", "GPUGUARD_POISON could not fill an allocation (error %d).", code);
}

#endif
