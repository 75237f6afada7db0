/* Zeroed memory that is handed out in pieces and released all at once. */
#ifndef FAULTLINE_BASE_ARENA_H
#define FAULTLINE_BASE_ARENA_H

#include <stdbool.h>
#include <stddef.h>

struct arena_supplier {
    void *(*acquire)(size_t size); /* zeroed memory, or NULL */
    void (*release)(void *block, size_t size);
    size_t block_size;
};

extern const struct arena_supplier arena_heap;  /* malloc */
extern const struct arena_supplier arena_pages; /* straight from the kernel: async-signal-safe */

/* Start one as {.supplier = &arena_heap}. It is as signal-safe as its supplier. */
struct arena {
    const struct arena_supplier *supplier;
    struct arena_block *blocks;
    char *next, *end;
    bool exhausted; /* a request has failed */
};

/* These return NULL when memory runs out. */
void *arena_allocate(struct arena *arena, size_t count, size_t size);
#define ARENA_ARRAY(arena, type, count) ((type *)arena_allocate(arena, count, sizeof(type)))
/* The copy is followed by a terminating zero. */
char *arena_copy(struct arena *arena, const void *bytes, size_t length);

/* Changes the size of the latest allocation, in place if it can. The part that is given up must
 * still be zero. On failure the old allocation stays valid. */
void *arena_resize(struct arena *arena, void *memory, size_t old_size, size_t new_size);

/* Makes room for element `count` in an array that has grown through this function alone, and
 * returns the array, perhaps moved. On failure the old array stays valid. */
void *arena_extend(struct arena *arena, void *array, size_t count, size_t size);

/* Appends to such an array and yields the new zeroed element, or NULL. */
#define ARENA_APPEND(arena, array, count)                                                          \
    __extension__({                                                                                \
        __typeof__(array) grown_ = arena_extend(arena, array, count, sizeof *(array));             \
        grown_ ? &((array) = grown_)[(count)++] : NULL;                                            \
    })

/* Has the next requests served from the caller's zeroed, aligned memory, which stays untouched
 * until then and is not released with the arena. */
void arena_lend(struct arena *arena, void *memory, size_t size);

void arena_release(struct arena *arena);

#endif
