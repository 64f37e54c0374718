/* How long the kernel driver lets one submission run. */
#ifndef GG_HOST_WATCHDOG_H
#define GG_HOST_WATCHDOG_H

#include "host/device_facts.h"

struct gg_watchdog {
    uint64_t limit_ns; /* 0: none */
    char driver[32];   /* the kernel driver, or "" */
    char source[160];  /* where the figure comes from, in words */
};

/* Reads sys, proc and etc under `sysroot`. A limit of unknown length counts as 2 s. */
struct gg_watchdog gg_watchdog_detect(const char *sysroot, const struct gg_device_facts *facts);
bool gg_is_wsl(const char *sysroot);

#endif
