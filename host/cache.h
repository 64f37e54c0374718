/* The folder that keeps rebuilt programs, their sources and learned costs between runs. It is
 * private to the user and capped in size. Any failure is a miss. Safe across threads and processes.
 */
#ifndef GG_HOST_CACHE_H
#define GG_HOST_CACHE_H

#include "host/digest.h"

#include <stdbool.h>

/* Call once, first. NULL turns the cache off. Touches no file. */
void gg_cache_use(const char *folder);
/* The stored bytes, to be freed; NULL if they are missing or damaged. `kind` is a plain word. */
void *gg_cache_get(const char *kind, const struct gg_digest *key, size_t *size);
/* Returns 0, also when the cache is off, or an errno value. */
int gg_cache_put(const char *kind, const struct gg_digest *key, const void *data, size_t size);
bool gg_cache_is_on(void);

#endif
