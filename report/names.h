/* What APIs, error codes and reasons are called. */
#ifndef GG_REPORT_NAMES_H
#define GG_REPORT_NAMES_H

#include "policy/launch.h"

enum gg_error_kind {
    GG_IMMEDIATE,   /* the fault of the call that returns it */
    GG_MAY_BE_LATE, /* or of an earlier launch */
    GG_PERMANENT,   /* of an earlier launch, and it ends the context */
};

/* Which of a refused launch's figures can explain it. */
enum gg_error_subject { GG_ABOUT_OTHER, GG_ABOUT_SHAPE, GG_ABOUT_RESOURCES, GG_ABOUT_ARGUMENTS };

struct gg_error {
    enum gg_api api;
    int code;
    const char *name;
    enum gg_error_kind kind;
    enum gg_error_subject subject;
    const char *what, *fix;
};

/* Never NULL. */
const struct gg_error *gg_error_of(enum gg_api api, int code);
const char *gg_api_word(enum gg_api api);
/* Such as "CL_OUT_OF_RESOURCES"; "unknown" for a code that the table lacks. */
const char *gg_error_name(enum gg_api api, int code);
/* The word in the log, and the words for people. Both accept GG_NO_REASON. */
const char *gg_reason_word(enum gg_reason reason);
const char *gg_reason_text(enum gg_reason reason);

#endif
