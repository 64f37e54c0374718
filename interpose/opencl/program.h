/* Follows the program's cl_programs from source or binary to their build. */
#ifndef GG_OPENCL_PROGRAM_H
#define GG_OPENCL_PROGRAM_H

#include "interpose/opencl/build.h"

extern struct gg_registry gg_cl_programs;

/* A new reference to the latest build, or NULL if we did not see it made. */
struct gg_cl_build *gg_cl_program_build(cl_program handle);

#endif
