/* Sorting large tables by address in linear time, and searching them. */
#ifndef FAULTLINE_SYMBOLIZER_ADDRESS_SORT_H
#define FAULTLINE_SYMBOLIZER_ADDRESS_SORT_H

#include "symbolizer/buffer.h"

/* Orders structures by the uint64_t that each begins with, keeping the order of equals. Fails only
 * if memory ran out. */
bool address_sort(void *array, size_t count, size_t size);

/* The same for structures that begin with a range. Where two overlap the later loses its start, and
 * one that is left with nothing is dropped. */
bool address_sort_apart(struct buffer *buffer, size_t size);

/* In such an array, the structure that holds an address, or NULL. Lowers *end, if given, to the
 * next address for which the answer differs. */
const void *address_find(const void *array, size_t count, size_t size, uint64_t address,
                         uint64_t *end);
#define ADDRESS_FIND(buffer, type, address, end)                                                   \
    ((const type *)address_find((buffer)->bytes, BUFFER_COUNT(buffer, type), sizeof(type),         \
                                address, end))

#endif
