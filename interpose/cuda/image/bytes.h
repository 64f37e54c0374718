/* Fields at any alignment. Images are little-endian, and so is every host that CUDA runs on. */
#ifndef GG_CUDA_IMAGE_BYTES_H
#define GG_CUDA_IMAGE_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define GG_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline uint64_t gg_load(const uint8_t *at, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, at, size);
    return value;
}

static inline void gg_store(uint8_t *at, size_t size, uint64_t value)
{
    memcpy(at, &value, size);
}

/* Whether `size` bytes at `offset` lie within `limit`. Cannot overflow. */
static inline bool gg_fits(uint64_t offset, uint64_t size, uint64_t limit)
{
    return offset <= limit && size <= limit - offset;
}

static inline uint64_t gg_round_up(uint64_t value, uint64_t step)
{
    return step ? (value + step - 1) / step * step : value;
}

static inline bool gg_has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

#endif
