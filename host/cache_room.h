/* Keeps the cache under its capacity. Deletes only files whose names the cache would choose. */
#ifndef GG_HOST_CACHE_ROOM_H
#define GG_HOST_CACHE_ROOM_H

#include <stddef.h>

/* An entry is named KIND.KEY.entry, with the key in hexadecimal. While it is being written, a dot
 * and something unique follow. */
#define GG_CACHE_SUFFIX ".entry"
#define GG_CACHE_KIND_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
enum { GG_CACHE_LONGEST_KIND = 32, GG_CACHE_NAME_SIZE = 160 };

/* Call before adding a file of `size` bytes to the open folder. */
void gg_cache_make_room(int folder, size_t size);

#endif
