/* The functions of gpuguard.h. */
#include "gpuguard.h"

__attribute__((visibility("default"))) const char *gpuguard_version(void)
{
    return GPUGUARD_VERSION;
}
