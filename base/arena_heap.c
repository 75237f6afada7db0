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

/* A sanitizer sees an overrun only if each piece is a block of its own. */
#ifdef FAULTLINE_SANITIZED
#define BLOCK_SIZE 0
#else
#define BLOCK_SIZE (16 * KIB)
#endif

const struct arena_supplier arena_heap = {allocate, release, BLOCK_SIZE};
