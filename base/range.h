/* Address ranges. Async-signal-safe. */
#ifndef FAULTLINE_BASE_RANGE_H
#define FAULTLINE_BASE_RANGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct range {
    uint64_t start, end; /* the end is excluded */
};

static inline bool range_contains(struct range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

static inline uint64_t range_size(struct range range)
{
    return range.end - range.start;
}

/* For sorted arrays of structures that each begin with a range, none overlapping: the index of the
 * first that ends after `address`, or `count`. */
static inline size_t range_search(const void *array, size_t count, size_t size, uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (((const struct range *)((const char *)array + middle * size))->end > address)
            count = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* The element of such an array that holds `address`, or NULL. */
static inline const void *range_find(const void *array, size_t count, size_t size, uint64_t address)
{
    size_t index = range_search(array, count, size, address);
    if (index == count)
        return NULL;
    const struct range *found = (const struct range *)((const char *)array + index * size);
    return found->start <= address ? found : NULL;
}

/* Orders such structures by their start, for sorting. */
static inline int range_compare(const void *a, const void *b)
{
    const struct range *first = a, *second = b;
    return (first->start > second->start) - (first->start < second->start);
}

#endif
