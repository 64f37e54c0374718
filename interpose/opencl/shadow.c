#include "interpose/opencl/shadow.h"

#include "host/clock.h"
#include "interpose/insist.h"
#include "interpose/opencl/prelude.h"
#include "interpose/opencl/program_cache.h"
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
    *key = gg_cl_program_key(request->device, &request->build->digest, prelude);
    free(prelude);
    return true;
}

static cl_program load(const struct request *request, const struct gg_digest *key)
{
    const struct gg_recipe *recipe = request->build->recipe;
    const char *options = gg_recipe_link_options(recipe) ? "" : gg_recipe_unit(recipe, 0)->options;
    return gg_cl_load_program(request->context, request->device, key, options);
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
    gg_cl_store_program(shadow->program, &shadow->key);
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
        GG_CL_INSIST(gg_real.clRetainProgram(program));
    else
        *obstacle = shadow->obstacle;
    pthread_mutex_unlock(&build->shadows_lock);
    return program;
}
