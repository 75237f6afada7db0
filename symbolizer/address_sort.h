/* Sorting large tables by address in linear time. */
#ifndef FAULTLINE_SYMBOLIZER_ADDRESS_SORT_H
#define FAULTLINE_SYMBOLIZER_ADDRESS_SORT_H

#include "symbolizer/buffer.h"

/* Orders structures by the uint64_t that each begins with, keeping the order of equals. Fails only
 * if memory ran out. */
bool address_sort(void *array, size_t count, size_t size);

/* The same for structures that begin with a range. Where two overlap the later loses its start, and
 * one that is left with nothing is dropped. */
bool address_sort_apart(struct buffer *buffer, size_t size);

#endif
