/* How fully slices keep a processor's cores busy. Some sleep through the start and the end of each,
 * so a share charged by the slices' length alone would give too little. */
#ifndef GG_POLICY_CORE_USE_H
#define GG_POLICY_CORE_USE_H

#include <stdbool.h>
#include <stdint.h>

/* Zeroed, it takes all cores for busy. */
struct gg_core_use {
    uint64_t device_ns;    /* since the last reading */
    uint64_t pacing_ns;    /* since the last reading */
    uint64_t processor_ns; /* of the whole process, at the last reading */
    double idle_part;
};

/* `pacing_ns` is processor time that went into feeding the slice to the device, which is not the
 * program's to pay for. True when there has been enough work for gg_core_use_read. */
bool gg_core_use_add(struct gg_core_use *use, uint64_t device_ns, uint64_t pacing_ns);
void gg_core_use_read(struct gg_core_use *use, uint64_t processor_ns, uint32_t cores);
/* The share of the time that gives `share` of the cores' time. */
double gg_core_use_stretch(const struct gg_core_use *use, double share);

#endif
