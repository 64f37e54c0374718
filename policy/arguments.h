/* The rough magnitude of a launch's arguments: a jump in an iteration count changes it, and a new
 * pointer or seed does not. */
#ifndef GG_POLICY_ARGUMENTS_H
#define GG_POLICY_ARGUMENTS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { GG_MAGNITUDES = 128 };

/* Starts zeroed. Values past the last place share places with earlier ones. */
struct gg_arguments {
    uint32_t count;
    uint8_t magnitudes[GG_MAGNITUDES];
};

/* A plain assignment becomes `rep stos`, which is slow to start. */
static inline void gg_arguments_clear(struct gg_arguments *arguments)
{
    arguments->count = 0;
    memset(arguments->magnitudes, 0, GG_MAGNITUDES / 2);
    memset(arguments->magnitudes + GG_MAGNITUDES / 2, 0, GG_MAGNITUDES / 2);
}

/* Adds one argument of any type, structures too. */
void gg_arguments_add(struct gg_arguments *arguments, const void *value, size_t size);
uint64_t gg_arguments_key(const struct gg_arguments *arguments);

#endif
