#ifndef GG_INTERPOSE_LINKED_H
#define GG_INTERPOSE_LINKED_H

#include <stdbool.h>

/* True if the program or one of its libraries was linked with -lgpuguard. */
bool gg_is_linked(void);

#endif
