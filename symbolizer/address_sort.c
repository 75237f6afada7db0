#include "symbolizer/address_sort.h"

#include "base/macros.h"
#include "base/range.h"

#include <stdlib.h>
#include <string.h>

enum { DIGIT_BITS = 8, DIGIT_COUNT = 1 << DIGIT_BITS };

static uint64_t key_of(const char *element)
{
    uint64_t key;
    memcpy(&key, element, sizeof key);
    return key;
}

static void sort_by_digit(char *to, const char *from, size_t count, size_t size, unsigned shift)
{
    size_t places[DIGIT_COUNT + 1] = {0};
    for (size_t i = 0; i < count; i++)
        places[(key_of(from + i * size) >> shift) % DIGIT_COUNT + 1]++;
    for (size_t digit = 1; digit < DIGIT_COUNT; digit++)
        places[digit] += places[digit - 1];
    for (size_t i = 0; i < count; i++, from += size)
        memcpy(to + places[(key_of(from) >> shift) % DIGIT_COUNT]++ * size, from, size);
}

/* The bits in which keys differ, or 0 if they are in order already. */
static uint64_t bits_to_sort(const char *array, size_t count, size_t size)
{
    uint64_t differing = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        uint64_t before = key_of(array + (i - 1) * size), key = key_of(array + i * size);
        differing |= before ^ key;
        sorted &= before <= key;
    }
    return sorted ? 0 : differing;
}

bool address_sort(void *array, size_t count, size_t size)
{
    uint64_t bits = bits_to_sort(array, count, size);
    if (bits == 0)
        return true;
    char *spare = reallocarray(NULL, count, size);
    if (!spare)
        return false;
    char *from = array, *to = spare;
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((bits >> shift) % DIGIT_COUNT == 0)
            continue;
        sort_by_digit(to, from, count, size, shift);
        char *emptied = from;
        from = to;
        to = emptied;
    }
    if (from != array)
        memcpy(array, from, count * size);
    free(spare);
    return true;
}

bool address_sort_apart(struct buffer *buffer, size_t size)
{
    size_t count = buffer->size / size;
    if (!address_sort(buffer->bytes, count, size))
        return false;
    size_t kept = 0;
    uint64_t covered = 0;
    for (size_t i = 0; i < count; i++) {
        struct range *range = (void *)(buffer->bytes + i * size);
        range->start = MAX(range->start, covered);
        if (range->start < range->end) {
            covered = range->end;
            memmove(buffer->bytes + kept++ * size, range, size);
        }
    }
    buffer->size = kept * size;
    return true;
}

const void *address_find(const void *array, size_t count, size_t size, uint64_t address,
                         uint64_t *end)
{
    size_t index = range_search(array, count, size, address);
    if (index == count)
        return NULL;
    const struct range *range = (const void *)((const char *)array + index * size);
    bool holds = range->start <= address;
    if (end)
        *end = MIN(*end, holds ? range->end : range->start);
    return holds ? range : NULL;
}
