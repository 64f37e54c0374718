/* Turns names of any bytes, and durations, into text that is safe to show. Uses no locale. */
#ifndef GG_REPORT_TEXT_H
#define GG_REPORT_TEXT_H

#include <stddef.h>
#include <stdint.h>

/* The length of the valid UTF-8 character that starts a terminated text, or 0. */
size_t gg_read_character(const char *text, uint32_t *code);
/* Copies `text` with control characters and invalid bytes as \xNN, ending in "..." if it has to be
 * cut. `size` is at least 4. Returns the length. */
size_t gg_escape_for_terminal(char *out, size_t size, const char *text);

#define GG_HASH_SEED UINT64_C(0xcbf29ce484222325)
/* FNV-1a. */
uint64_t gg_hash_text(uint64_t seed, const char *text);

/* Returned by value, for use among the arguments of a message. */
struct gg_phrase {
    char text[128];
};

/* Three figures and a unit, such as "1.25 s". */
struct gg_phrase gg_duration_phrase(uint64_t ns);
/* Rounded up to seconds, as a clock shows it: "0:07", "1:02:03". */
struct gg_phrase gg_clock_phrase(uint64_t ns);
/* A kernel's name, cut so that it leaves room for the rest of a message. */
struct gg_phrase gg_name_phrase(const char *name);

#endif
