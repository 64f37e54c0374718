/* One thread that watches submitted work until it ends, so that the program never waits for us. */
#ifndef GG_INTERPOSE_COLLECTOR_H
#define GG_INTERPOSE_COLLECTOR_H

#include <stdbool.h>

/* The first member of a back end's own record. */
struct gg_pending {
    /* Looks once, without waiting. If the work has ended, or this is the `last` look, it reports
     * what it knows, frees the record and returns true. May run on any thread. */
    bool (*settle)(struct gg_pending *pending, bool last);
    const void *order; /* work with the same non-NULL value ends in the order given */
    const void *owner; /* see gg_collector_settle */
    struct gg_pending *next;
};

void gg_collector_add(struct gg_pending *pending);
/* Looks now, on this thread, unless another is looking. */
void gg_collector_look(void);
/* Takes the last look at all work of `owner`, such as a context about to be destroyed. */
void gg_collector_settle(const void *owner);

#endif
