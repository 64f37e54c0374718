#include "interpose/cuda/image/image.h"

static const struct {
    const char *word, *text;
} statuses[] = {
#define GG_IMAGE_STATUS(constant, word, text) {word, text},
#include "interpose/cuda/image/statuses.def"
#undef GG_IMAGE_STATUS
};

const char *gg_image_status_word(enum gg_image_status status)
{
    return statuses[status].word;
}

const char *gg_image_status_text(enum gg_image_status status)
{
    return statuses[status].text;
}
