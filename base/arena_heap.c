/* Apart from arena.c so that the signal-safe code does not refer to malloc. */
#include "base/arena.h"
#include "base/macros.h"

#include <stdlib.h>

static void *allocate(size_t size)
{
    return calloc(1, size);
}

static void release(void *block, size_t size)
{
    (void)size;
    free(block);
}

const struct arena_supplier arena_heap = {allocate, release, 16 * KIB};
