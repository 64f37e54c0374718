/* The inside of a recipe, for recipe.c and storage.c. */
#ifndef GG_OPENCL_RECIPE_LAYOUT_H
#define GG_OPENCL_RECIPE_LAYOUT_H

#include "interpose/opencl/source/part.h"

struct gg_recipe {
    atomic_size_t references;
    char *link_options;
    struct gg_digest digest;
    size_t part_count;
    struct gg_part *parts[];
};

/* With room for its parts, which the caller fills in before it seals the recipe. */
struct gg_recipe *gg_recipe_new(size_t part_count, const char *link_options);
/* Releases it and returns NULL if a part is missing. Accepts NULL. */
struct gg_recipe *gg_recipe_seal(struct gg_recipe *recipe);

#endif
