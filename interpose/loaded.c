#include "interpose/loaded.h"

#include "interpose/real.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

struct objects {
    char **paths;
    size_t count;
};

/* Only notes the path: the loader's lock is held here. */
static int note_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct objects *objects = context;
    char **paths = realloc(objects->paths, (objects->count + 1) * sizeof *paths);
    if (!paths)
        return 1;
    objects->paths = paths;
    if (object->dlpi_name[0] && (paths[objects->count] = strdup(object->dlpi_name)))
        objects->count++;
    return 0;
}

static bool is_ours(void *address)
{
    Dl_info theirs, ours;
    return dladdr(address, &theirs) && dladdr(&gg_real, &ours) &&
           theirs.dli_fbase == ours.dli_fbase;
}

static void *open_if_it_defines(const char *path, const char *name)
{
    void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    void *address = handle ? gg_real_dlsym()(handle, name) : NULL;
    if (address && !is_ours(address))
        return handle;
    if (handle)
        dlclose(handle);
    return NULL;
}

static bool has_prefix(const char *path, const char *prefix)
{
    const char *slash = strrchr(path, '/');
    return strncmp(slash ? slash + 1 : path, prefix, strlen(prefix)) == 0;
}

void *gg_open_loaded(const char *prefix, const char *anchor)
{
    struct objects objects = {0};
    dl_iterate_phdr(note_object, &objects);
    void *handle = NULL;
    for (size_t i = 0; !handle && i < objects.count; i++)
        if (has_prefix(objects.paths[i], prefix))
            handle = open_if_it_defines(objects.paths[i], anchor);
    for (size_t i = 0; !handle && i < objects.count; i++)
        handle = open_if_it_defines(objects.paths[i], anchor);
    for (size_t i = 0; i < objects.count; i++)
        free(objects.paths[i]);
    free(objects.paths);
    return handle;
}
