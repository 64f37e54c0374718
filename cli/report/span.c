#include "cli/report/span.h"

#include <inttypes.h>
#include <stdio.h>

struct gg_phrase gg_track_phrase(struct gg_track_key key)
{
    struct gg_phrase phrase = {"unknown queue"};
    if (key.device != GG_ABSENT && key.queue != GG_ABSENT)
        snprintf(phrase.text, sizeof phrase.text, "device %" PRIu64 ", queue %" PRIu64, key.device,
                 key.queue);
    else if (key.device != GG_ABSENT)
        snprintf(phrase.text, sizeof phrase.text, "device %" PRIu64 ", held back", key.device);
    return phrase;
}
