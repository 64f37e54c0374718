/* RESERVE for OpenCL. ROCm can confine a process's queues to some compute units, if it is told
 * before it starts. Other drivers cannot, and get slices of one group for each usable unit. */
#ifndef GG_OPENCL_CU_MASK_H
#define GG_OPENCL_CU_MASK_H

#include "policy/launch.h"

/* Call before the driver is first entered. Repeats are ignored. */
void gg_cl_offer_cu_mask(void);
/* The units that the mask leaves to this device, or 0. Logs which method it gets. */
uint32_t gg_cl_masked_units(const struct gg_device *device);

#endif
