#include "interpose/opencl/shadow.h"

#include "host/cache.h"
#include "host/clock.h"
#include "interpose/opencl/binaries.h"
#include "interpose/opencl/prelude.h"
#include "interpose/opencl/rebuild.h"
#include "interpose/real.h"
#include "report/message.h"

#include <stdlib.h>
#include <string.h>

struct request {
    struct gg_cl_build *build;
    cl_context context;
    const struct gg_cl_device *device;
    const struct gg_cl_grid *grid;
    struct gg_cl_route route;
};

static bool key_of(const struct request *request, struct gg_digest *key)
{
    char *prelude = gg_cl_prelude(request->grid, request->route, 0);
    if (!prelude)
        return false;
    struct gg_hasher hasher;
    gg_hasher_init(&hasher);
    gg_hasher_add(&hasher, &request->build->digest, sizeof request->build->digest);
    gg_hasher_add(&hasher, &request->device->common.identity, sizeof(uint64_t));
    gg_hasher_add(&hasher, &request->device->compiler, sizeof request->device->compiler);
    gg_hasher_add_string(&hasher, prelude);
    free(prelude);
    *key = gg_hasher_finish(&hasher);
    return true;
}

static cl_program load(const struct request *request, const struct gg_digest *key)
{
    size_t size;
    unsigned char *binary = gg_cache_get("program", key, &size);
    if (!binary)
        return NULL;
    const cl_device_id *device = &request->device->handle;
    cl_program program = gg_real.clCreateProgramWithBinary(
        request->context, 1, device, &size, &(const unsigned char *){binary}, NULL, NULL);
    free(binary);
    const struct gg_recipe *recipe = request->build->recipe;
    const char *options = gg_recipe_link_options(recipe) ? "" : gg_recipe_unit(recipe, 0)->options;
    if (program && gg_real.clBuildProgram(program, 1, device, options, NULL, NULL) != CL_SUCCESS) {
        gg_real.clReleaseProgram(program);
        return NULL;
    }
    return program;
}

static void store(cl_program program, const struct gg_digest *key)
{
    size_t size = 0;
    if (gg_cache_is_on())
        gg_real.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    unsigned char *binary = size ? malloc(size) : NULL;
    if (binary && gg_real.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary,
                                           NULL) == CL_SUCCESS)
        gg_cl_store("program", key, binary, size);
    free(binary);
}

static void rebuild(const struct request *request, struct gg_cl_shadow *shadow)
{
    const struct gg_recipe *recipe = request->build->recipe;
    uint64_t start_ns = gg_now_ns();
    if (gg_recipe_is_current(recipe))
        shadow->program = gg_cl_rebuild(request->context, request->device->handle, recipe,
                                        request->grid, request->route);
    /* Asked again, since a header may have been saved while the compiler ran. */
    shadow->obstacle = gg_recipe_is_current(recipe) ? GG_REBUILD_FAILED : GG_HEADERS_CHANGED;
    if (shadow->program && shadow->obstacle == GG_HEADERS_CHANGED) {
        gg_real.clReleaseProgram(shadow->program);
        shadow->program = NULL;
    }
    if (!shadow->program)
        return;
    store(shadow->program, &shadow->key);
    gg_say(GG_INFO, "built a sliceable copy of a program in %u ms",
           (unsigned)((gg_now_ns() - start_ns) / GG_MS));
}

static struct gg_cl_shadow *find_or_make_locked(const struct request *request,
                                                const struct gg_digest *key)
{
    struct gg_cl_build *build = request->build;
    for (size_t i = 0; i < build->shadows_made && i < GG_CL_SHADOWS; i++)
        if (memcmp(&build->shadows[i].key, key, sizeof *key) == 0)
            return &build->shadows[i];
    struct gg_cl_shadow *shadow = &build->shadows[build->shadows_made++ % GG_CL_SHADOWS];
    if (shadow->program)
        gg_real.clReleaseProgram(shadow->program);
    *shadow = (struct gg_cl_shadow){.key = *key, .program = load(request, key)};
    if (!shadow->program)
        rebuild(request, shadow);
    return shadow;
}

cl_program gg_cl_shadow_of(struct gg_cl_build *build, cl_context context,
                           const struct gg_cl_device *device, const struct gg_cl_grid *grid,
                           struct gg_cl_route route, enum gg_reason *obstacle)
{
    struct request request = {build, context, device, grid, route};
    struct gg_digest key;
    *obstacle = GG_OWN_FAILURE;
    if (!key_of(&request, &key))
        return NULL;
    pthread_mutex_lock(&build->shadows_lock);
    const struct gg_cl_shadow *shadow = find_or_make_locked(&request, &key);
    cl_program program = shadow->program;
    if (program)
        gg_real.clRetainProgram(program);
    else
        *obstacle = shadow->obstacle;
    pthread_mutex_unlock(&build->shadows_lock);
    return program;
}
