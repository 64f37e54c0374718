/* Finds shared libraries as the dynamic loader would. */
#ifndef GG_SETUP_LIBRARY_H
#define GG_SETUP_LIBRARY_H

#include "host/setup/mapped.h"

enum { GG_PLACE_SIZE = 1024 };

struct gg_place {
    char path[GG_PLACE_SIZE];    /* "" if there is none that this processor can load */
    char foreign[GG_PLACE_SIZE]; /* one for another processor that was passed over, or "" */
    const char *why;             /* what led there, such as "LD_LIBRARY_PATH" */
};

/* The search paths of the file that wants the library. Any may be NULL. */
struct gg_search_paths {
    const char *rpath, *runpath, *origin;
};

/* The loader's cache and the system's folders are read under `root`. */
struct gg_place gg_library_find(const char *root, const char *name, struct gg_search_paths paths);
/* What led to the library at `path`, which has been loaded as `name`. */
const char *gg_library_why(const char *root, const char *name, const char *path);

#endif
