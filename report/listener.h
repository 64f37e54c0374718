/* The program's own receiver of records. */
#ifndef GG_REPORT_LISTENER_H
#define GG_REPORT_LISTENER_H

#include "gpuguard.h"

#include <stdbool.h>

void gg_listener_set(gpuguard_listener listener, void *context);
bool gg_listener_exists(void);
void gg_listener_tell(const struct gpuguard_record *record);

#endif
