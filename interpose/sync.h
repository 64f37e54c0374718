/* GPUGUARD_SYNC: what a wait after a launch has shown, for either back end. */
#ifndef GG_INTERPOSE_SYNC_H
#define GG_INTERPOSE_SYNC_H

#include "policy/launch.h"

/* `owner` and `queue` are as in report/suspects.h. */
struct gg_sync {
    const struct gg_device *device;
    const void *owner, *queue;
    uint64_t mark;
};

struct gg_sync gg_sync_begin(const struct gg_device *device, const void *owner, const void *queue);
/* `error` is the API's code for the work, if that has ended. */
void gg_sync_end(const struct gg_sync *sync, bool has_ended, int error);

#endif
