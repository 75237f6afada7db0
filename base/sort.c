#include "base/sort.h"

#include "base/macros.h"

#include <string.h>

struct heap {
    char *array;
    size_t count, size;
    int (*compare)(const void *, const void *);
};

static char *element(const struct heap *heap, size_t index)
{
    return heap->array + index * heap->size;
}

static void swap(const struct heap *heap, size_t a, size_t b)
{
    char held[64];
    for (size_t done = 0; done < heap->size; done += sizeof held) {
        size_t part = MIN(sizeof held, heap->size - done);
        memcpy(held, element(heap, a) + done, part);
        memcpy(element(heap, a) + done, element(heap, b) + done, part);
        memcpy(element(heap, b) + done, held, part);
    }
}

static void sift_down(const struct heap *heap, size_t parent)
{
    for (size_t child; (child = 2 * parent + 1) < heap->count; parent = child) {
        if (child + 1 < heap->count &&
            heap->compare(element(heap, child), element(heap, child + 1)) < 0)
            child++;
        if (heap->compare(element(heap, parent), element(heap, child)) >= 0)
            return;
        swap(heap, parent, child);
    }
}

void sort_in_place(void *array, size_t count, size_t size,
                   int (*compare)(const void *, const void *))
{
    struct heap heap = {array, count, size, compare};
    for (size_t parent = count / 2; parent-- > 0;)
        sift_down(&heap, parent);
    while (heap.count > 1) {
        swap(&heap, 0, --heap.count);
        sift_down(&heap, 0);
    }
}
