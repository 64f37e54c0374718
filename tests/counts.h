/* For programs that are run without a log, which would have every launch timed. */
#ifndef TESTS_COUNTS_H
#define TESTS_COUNTS_H

#include "gpuguard.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>

/* Prints the launches and splits so far; zeros in a bare run. */
static inline void print_counts(const char *label)
{
    struct gpuguard_counters counters = {0};
    __typeof__(gpuguard_read_counters) *read_counters =
        (__typeof__(read_counters))dlsym(RTLD_DEFAULT, "gpuguard_read_counters");
    if (read_counters)
        read_counters(&counters, sizeof counters);
    printf("%s: %" PRIu64 ",%" PRIu64 "\n", label, counters.launches, counters.splits);
}

#endif
