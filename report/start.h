#ifndef GG_REPORT_START_H
#define GG_REPORT_START_H

#include "policy/settings.h"

/* Writes the `start` record: who this process is, and its settings. */
void gg_log_start(const struct gg_settings *settings);

#endif
