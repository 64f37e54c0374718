/* What APIs, error codes and reasons are called. */
#ifndef GG_REPORT_NAMES_H
#define GG_REPORT_NAMES_H

#include "policy/launch.h"

const char *gg_api_word(enum gg_api api);
/* Such as "CL_OUT_OF_RESOURCES"; "unknown" for a code that the table lacks. */
const char *gg_error_name(enum gg_api api, int code);
/* The word in the log, and the words for people. Both accept GG_NO_REASON. */
const char *gg_reason_word(enum gg_reason reason);
const char *gg_reason_text(enum gg_reason reason);

#endif
