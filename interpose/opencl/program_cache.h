/* Keeps the binaries of the programs that we build in the cache folder. */
#ifndef GG_OPENCL_PROGRAM_CACHE_H
#define GG_OPENCL_PROGRAM_CACHE_H

#include "host/digest.h"
#include "interpose/opencl/device.h"

/* `recipe` stands for the program's own part, if any, and `text` is our part of its source. */
struct gg_digest gg_cl_program_key(const struct gg_cl_device *device,
                                   const struct gg_digest *recipe, const char *text);
/* A built program, or NULL. */
cl_program gg_cl_load_program(cl_context context, const struct gg_cl_device *device,
                              const struct gg_digest *key, const char *options);
void gg_cl_store_program(cl_program program, const struct gg_digest *key);

#endif
