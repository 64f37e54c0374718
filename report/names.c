#include "report/names.h"

static const struct {
    enum gg_api api;
    int code;
    const char *name;
} errors[] = {
#define GG_ERROR_NAME(api, code, name) {api, code, name},
#include "report/errors.def"
#undef GG_ERROR_NAME
};

static const struct {
    const char *word, *text;
} reasons[] = {
#define GG_REASON(constant, word, text) [constant] = {word, text},
#include "policy/reasons.def"
#undef GG_REASON
    [GG_NO_REASON] = {"unknown", "no reason was recorded"},
};

const char *gg_api_word(enum gg_api api)
{
    return api == GG_CUDA ? "cuda" : "opencl";
}

const char *gg_error_name(enum gg_api api, int code)
{
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        if (errors[i].api == api && errors[i].code == code)
            return errors[i].name;
    return "unknown";
}

const char *gg_reason_word(enum gg_reason reason)
{
    return reasons[reason].word;
}

const char *gg_reason_text(enum gg_reason reason)
{
    return reasons[reason].text;
}
