/* cuGetProcAddress, by which every CUDA runtime finds the driver's functions. Runtimes call it
 * before cuInit and whether or not they will use a GPU, so it does not start the library. */
#include "interpose/cuda/driver.h"
#include "interpose/cuda/setup.h"

#include <string.h>

enum { FIRST_VERSION_WITH_V2 = 12000 };

static void *our_answer(const char *name, int version, void *address)
{
    void *hook = gg_hook_for_address(GG_CUDA, address);
    if (hook != address || strcmp(name, "cuGetProcAddress") != 0)
        return hook;
    /* A runtime that got the driver's own would never ask us again. */
    if (version >= FIRST_VERSION_WITH_V2 && gg_real.cuGetProcAddress_v2)
        return (void *)cuGetProcAddress_v2;
    return (void *)cuGetProcAddress;
}

static CUresult answer(CUresult result, const char *name, int version, void **address)
{
    gg_cuda_note_lookup(version);
    if (result == CUDA_SUCCESS && name && address && *address)
        *address = our_answer(name, version, *address);
    return result;
}

GG_EXPORT CUresult cuGetProcAddress(const char *name, void **address, int version, cuuint64_t flags)
{
    gg_resolve(GG_CUDA);
    return answer(GG_CU(cuGetProcAddress, name, address, version, flags), name, version, address);
}

GG_EXPORT CUresult cuGetProcAddress_v2(const char *name, void **address, int version,
                                       cuuint64_t flags, CUdriverProcAddressQueryResult *found)
{
    gg_resolve(GG_CUDA);
    CUresult result = GG_CU(cuGetProcAddress_v2, name, address, version, flags, found);
    return answer(result, name, version, address);
}
