/* Tries each way of slicing once on each device, with a tiny kernel, before it is trusted. */
#ifndef GG_OPENCL_SELF_TEST_H
#define GG_OPENCL_SELF_TEST_H

#include "interpose/opencl/grid.h"
#include "interpose/opencl/workshop.h"

/* The probe and the empty kernel, in one program since each build costs a tenth of a second. */
extern const char gg_cl_own_source[];

/* Waits for the device the first time. A device's routes must agree in their offset_bits. */
bool gg_cl_route_works(struct gg_cl_workshop *workshop, struct gg_cl_route route);

#endif
