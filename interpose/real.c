#include "interpose/real.h"

#include "host/seldom.h"
#include "interpose/linked.h"
#include "interpose/loaded.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <string.h>

struct gg_real gg_real;

static const struct function {
    const char *name;
    enum gg_api api;
    void **real;
    void *hook; /* NULL if we only call it */
} functions[] = {
#define GG_HOOK(api, name) {#name, api, (void **)&gg_real.name, (void *)(name)},
#define GG_CALL(api, name) {#name, api, (void **)&gg_real.name, NULL},
#include "interpose/hooks.def"
#undef GG_HOOK
#undef GG_CALL
};
#define FUNCTIONS_END (functions + sizeof functions / sizeof *functions)

static struct library {
    const char *anchor; /* a function that marks a library as this API's */
    const char *prefix; /* of its file name; Python wheels add a hash to it */
    const char *soname;
    atomic_bool resolved;
} libraries[] = {
    [GG_OPENCL] = {"clEnqueueNDRangeKernel", "libOpenCL", "libOpenCL.so.1", false},
    [GG_CUDA] = {"cuLaunchKernel", "libcuda.so", "libcuda.so.1", false},
};

/* Sanitizers look functions up before they can check memory accesses. */
__attribute__((no_sanitize("address", "thread"))) gg_dlsym_function *gg_real_dlsym(void)
{
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
    static _Atomic(gg_dlsym_function *) found;
    for (size_t i = 0; !found && i < sizeof versions / sizeof *versions; i++)
        found = (gg_dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    return found;
}

static const struct function *find_hook(const char *name)
{
    for (const struct function *function = functions; function < FUNCTIONS_END; function++)
        if (function->hook && strcmp(function->name, name) == 0)
            return function;
    return NULL;
}

/* Racing threads store the same values. A lock could deadlock with the loader's, which a thread
 * that calls us from a constructor holds already. */
static void fill(enum gg_api api, void *handle)
{
    for (const struct function *function = functions; function < FUNCTIONS_END; function++) {
        if (function->api != api)
            continue;
        /* RTLD_NEXT first, so that another preloaded library keeps its turn. */
        void *address = gg_real_dlsym()(RTLD_NEXT, function->name), *unset = NULL;
        if (!address)
            address = gg_real_dlsym()(handle, function->name);
        __atomic_compare_exchange_n(function->real, &unset, address, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
    }
}

GG_SELDOM static bool try_to_resolve(enum gg_api api, bool may_load)
{
    struct library *library = &libraries[api];
    int saved_errno = errno;
    /* The handle stays open, so that our pointers stay valid. */
    void *handle = gg_open_loaded(library->prefix, library->anchor);
    /* With --as-needed, a linker drops the driver if we export all that the program calls. */
    if (!handle && may_load && gg_is_linked())
        handle = dlopen(library->soname, RTLD_LAZY | RTLD_GLOBAL);
    if (handle) {
        fill(api, handle);
        library->resolved = true;
    }
    dlerror(); /* our failed look-ups are not the program's */
    errno = saved_errno;
    return handle != NULL;
}

static bool resolve(enum gg_api api, bool may_load)
{
    return libraries[api].resolved || try_to_resolve(api, may_load);
}

bool gg_resolve(enum gg_api api)
{
    return resolve(api, true);
}

void *gg_hook_for_address(enum gg_api api, void *address)
{
    if (!address || !resolve(api, false))
        return address;
    for (const struct function *function = functions; function < FUNCTIONS_END; function++)
        if (function->hook && function->api == api && *function->real == address)
            return function->hook;
    return address;
}

bool gg_is_hooked(const char *name, enum gg_api *api)
{
    const struct function *function = find_hook(name);
    if (function)
        *api = function->api;
    return function != NULL;
}

void *gg_real_by_name(const char *name)
{
    const struct function *function = find_hook(name);
    return function && resolve(function->api, false) ? *function->real : NULL;
}
