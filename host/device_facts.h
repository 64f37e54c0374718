/* What a compute API says of a device. */
#ifndef GG_HOST_DEVICE_FACTS_H
#define GG_HOST_DEVICE_FACTS_H

#include <stdbool.h>
#include <stdint.h>

enum { GG_PCI_AMD = 0x1002, GG_PCI_NVIDIA = 0x10de, GG_PCI_INTEL = 0x8086 };

struct gg_device_facts {
    char pci[16];         /* "0000:03:00.0" in lower case; "03:00.0" with no domain; or "" */
    uint32_t vendor_id;   /* PCI vendor, or 0 */
    char platform[64];    /* the OpenCL platform's name, or "CUDA" */
    bool is_cpu;          /* no watchdog applies */
    bool says_timeout;    /* NVIDIA's APIs say whether there is a limit... */
    bool timeout_enabled; /* ...but not its length */
};

#endif
