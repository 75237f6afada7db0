/* Sorting large tables by address in linear time. */
#ifndef FAULTLINE_SYMBOLIZER_SYMBOLS_ADDRESS_SORT_H
#define FAULTLINE_SYMBOLIZER_SYMBOLS_ADDRESS_SORT_H

#include <stdbool.h>
#include <stddef.h>

/* Orders structures by the uint64_t that each begins with, keeping the order of equals. Fails only
 * if memory ran out. */
bool address_sort(void *array, size_t count, size_t size);

#endif
