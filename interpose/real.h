/* The drivers' own functions, found when first needed. */
#ifndef GG_INTERPOSE_REAL_H
#define GG_INTERPOSE_REAL_H

#include "interpose/opencl/api.h"
#if GG_HAVE_CUDA
#include "interpose/cuda/api.h"
#endif
#include "policy/launch.h"

#define GG_EXPORT __attribute__((visibility("default")))

/* A function that the installed driver lacks is NULL. */
struct gg_real {
#define GG_HOOK(api, name) __typeof__(name) *(name);
#define GG_CALL GG_HOOK
#include "interpose/hooks.def"
#undef GG_HOOK
#undef GG_CALL
};
extern struct gg_real gg_real;

/* Fills the API's part of gg_real from a library that the program has loaded; for a program that
 * links us, it loads one. False if there is none yet. Cheap once it has succeeded. */
bool gg_resolve(enum gg_api api);
/* Our hook, if `address` is the driver's exported function behind one; else `address`. */
void *gg_hook_for_address(enum gg_api api, void *address);
/* Whether we export `name`, and for which API. */
bool gg_is_hooked(const char *name, enum gg_api *api);
/* The driver's function behind the hook `name`, or NULL. */
void *gg_real_by_name(const char *name);

typedef void *gg_dlsym_function(void *handle, const char *name);
/* The C library's dlsym. Our own code must use this one: the plain name is hooked. */
gg_dlsym_function *gg_real_dlsym(void);

#endif
