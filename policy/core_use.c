#include "policy/core_use.h"

#include "host/clock.h"

#define READING_PERIOD_NS (100 * GG_MS)
/* Work that cannot fill the cores still keeps the device from others. */
#define MOST_IDLE_PART 0.2

bool gg_core_use_add(struct gg_core_use *use, uint64_t device_ns, uint64_t pacing_ns)
{
    use->pacing_ns += pacing_ns;
    use->device_ns += device_ns;
    return use->device_ns >= READING_PERIOD_NS;
}

/* The process's other threads count as busy cores, which errs towards the plain share. */
void gg_core_use_read(struct gg_core_use *use, uint64_t processor_ns, uint32_t cores)
{
    double work_ns = (double)(processor_ns - use->processor_ns) - (double)use->pacing_ns;
    double busy = work_ns / (double)use->device_ns / cores;
    double idle = use->idle_part + (1 - busy - use->idle_part) / 4;
    use->idle_part = idle > MOST_IDLE_PART ? MOST_IDLE_PART : idle > 0 ? idle : 0;
    use->processor_ns = processor_ns;
    use->device_ns = use->pacing_ns = 0;
}

double gg_core_use_stretch(const struct gg_core_use *use, double share)
{
    double stretched = share / (1 - use->idle_part);
    return stretched < 1 ? stretched : 1;
}
