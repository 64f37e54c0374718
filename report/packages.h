#ifndef GG_REPORT_PACKAGES_H
#define GG_REPORT_PACKAGES_H

#include "host/setup/machine.h"

/* The command that installs the package of this name in causes.def; or, on an unknown
 * distribution, a sentence. */
const char *gg_install_command(const char *name, enum gg_distribution distribution);

#endif
