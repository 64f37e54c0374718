/* How long the kernel driver lets one submission run. */
#ifndef GG_HOST_WATCHDOG_H
#define GG_HOST_WATCHDOG_H

#include <stdbool.h>
#include <stdint.h>

/* What a compute API says of a device. */
struct gg_device_facts {
    char pci[16];         /* "0000:03:00.0" in lower case; "03:00.0" with no domain; or "" */
    uint32_t vendor_id;   /* PCI vendor, or 0 */
    char platform[64];    /* the OpenCL platform's name, or "CUDA" */
    bool is_cpu;          /* no watchdog applies */
    bool says_timeout;    /* NVIDIA's APIs say whether there is a limit... */
    bool timeout_enabled; /* ...but not its length */
};

struct gg_watchdog {
    uint64_t limit_ns; /* 0: none */
    char driver[32];   /* the kernel driver, or "" */
    char source[160];  /* where the figure comes from, in words */
};

/* Reads sys, proc and etc under `sysroot`. A limit of unknown length counts as 2 s. */
struct gg_watchdog gg_watchdog_detect(const char *sysroot, const struct gg_device_facts *facts);
bool gg_is_wsl(const char *sysroot);

#endif
