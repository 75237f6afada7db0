/* Integers of 1 to 8 bytes in either byte order, at any alignment. Async-signal-safe. */
#ifndef FAULTLINE_BASE_BYTES_H
#define FAULTLINE_BASE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define HOST_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

static inline uint64_t bytes_load(const void *from, size_t size, bool big_endian)
{
    uint64_t value = 0;
    memcpy((char *)&value + (big_endian ? 8 - size : 0), from, size);
    return big_endian == HOST_BIG_ENDIAN ? value : __builtin_bswap64(value);
}

static inline void bytes_store(void *to, size_t size, bool big_endian, uint64_t value)
{
    if (big_endian != HOST_BIG_ENDIAN)
        value = __builtin_bswap64(value);
    memcpy(to, (char *)&value + (big_endian ? 8 - size : 0), size);
}

/* Whether `size` bytes at `offset` lie within `total` bytes, without overflow. */
static inline bool bytes_within(uint64_t offset, uint64_t size, uint64_t total)
{
    return offset <= total && size <= total - offset;
}

#endif
