#include "interpose/sync.h"

#include "report/failure.h"
#include "report/suspects.h"

struct gg_sync gg_sync_begin(const struct gg_device *device, const void *owner, const void *queue)
{
    return (struct gg_sync){device, owner, queue, gg_suspects_mark()};
}

void gg_sync_end(const struct gg_sync *sync, bool has_ended, int error)
{
    struct gg_failure failure = {
        .api = sync->device->api, .code = error, .device = sync->device->name};
    if (!has_ended)
        gg_warn_sync_gave_up();
    else if (error)
        gg_explain_late(&failure, sync->owner);
    else
        gg_suspects_clear(sync->owner, sync->queue, sync->mark);
}
