/* qsort() may allocate; this heapsort is async-signal-safe. */
#ifndef FAULTLINE_BASE_SORT_H
#define FAULTLINE_BASE_SORT_H

#include <stddef.h>

void sort_in_place(void *array, size_t count, size_t size,
                   int (*compare)(const void *, const void *));

/* The index of a sorted array's first element that does not come before `key`, or `count`. */
static inline size_t sort_search(const void *array, size_t count, size_t size, const void *key,
                                 int (*compare)(const void *element, const void *key))
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (compare((const char *)array + middle * size, key) < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

#define SORT_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#endif
