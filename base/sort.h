/* qsort() may allocate; this heapsort is async-signal-safe. */
#ifndef FAULTLINE_BASE_SORT_H
#define FAULTLINE_BASE_SORT_H

#include <stddef.h>

void sort_in_place(void *array, size_t count, size_t size,
                   int (*compare)(const void *, const void *));

#define SORT_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#endif
