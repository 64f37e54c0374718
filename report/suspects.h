/* The launches that are not yet known to have finished, one of which is behind a late error. A
 * queue is any pointer that stands for work that ends in order; an owner is its context. */
#ifndef GG_REPORT_SUSPECTS_H
#define GG_REPORT_SUSPECTS_H

#include "policy/launch.h"

enum { GG_SUSPECT_NAME_SIZE = 160, GG_MOST_SUSPECTS = 8 };

/* Before a launch is submitted, since its failure may be seen at once. */
void gg_suspect(const struct gg_launch *launch, const void *owner, const void *queue);
/* The driver has refused it after all. */
void gg_unsuspect(const struct gg_launch *launch, const void *owner, const void *queue);

/* Take a mark before a wait. If the wait succeeds, clear what was submitted before the mark: to
 * `queue`, or if that is NULL to any of `owner`'s. */
uint64_t gg_suspects_mark(void);
void gg_suspects_clear(const void *owner, const void *queue, uint64_t mark);

struct gg_suspects {
    size_t count;
    bool has_more;
    char names[GG_MOST_SUSPECTS][GG_SUSPECT_NAME_SIZE]; /* cut short if need be */
};

void gg_suspects_add(struct gg_suspects *suspects, const char *name);
/* Adds and clears those of `owner`; or, if that is NULL, those on `device`. */
void gg_suspects_take(struct gg_suspects *suspects, const void *owner,
                      const struct gg_device *device);

#endif
