#ifndef GG_HOST_APPEND_H
#define GG_HOST_APPEND_H

#include <stddef.h>

/* Adds to a terminated text, and cuts what does not fit. */
void gg_append(char *text, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Both take an array. The second adds an item to a list with commas. */
#define GG_APPEND(text, ...) gg_append(text, sizeof(text), __VA_ARGS__)
#define GG_LIST(text, ...) \
    (GG_APPEND(text, "%s", *(text) ? ", " : ""), GG_APPEND(text, __VA_ARGS__))

#endif
