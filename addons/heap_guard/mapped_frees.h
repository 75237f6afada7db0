/* The recent frees of blocks so large that glibc gave each a mapping, and unmapped it. */
#ifndef FAULTLINE_ADDONS_HEAP_GUARD_MAPPED_FREES_H
#define FAULTLINE_ADDONS_HEAP_GUARD_MAPPED_FREES_H

#include "base/macros.h"
#include "base/memory.h"
#include "report/heap_guard.h"

/* glibc puts two words before a block. The second is its size with them, and has flags. */
#define CHUNK_HEADER_SIZE (2 * sizeof(size_t))
enum { CHUNK_PREVIOUS_IN_USE = 1, CHUNK_IS_MAPPED = 2, CHUNK_FLAGS = 7 };

/* A test that needs no read: such a block starts just after a page does. NULL passes too. */
ALWAYS_INLINE bool mapped_frees_may_apply(const void *block)
{
    return !LIKELY((uintptr_t)block % MEMORY_PAGE >= 32);
}

/* The mapping of a live block of glibc's, or an empty range if it has none to itself. */
ALWAYS_INLINE struct range mapped_frees_measure(const void *block)
{
    size_t size = mapped_frees_may_apply(block) ? ((const size_t *)block)[-1] : 0;
    uintptr_t chunk = (uintptr_t)block - CHUNK_HEADER_SIZE;
    return (struct range){chunk,
                          chunk + (size & CHUNK_IS_MAPPED ? size & ~(size_t)CHUNK_FLAGS : 0)};
}

void mapped_frees_add(uintptr_t block, struct range mapping);

/* Drops the frees that overlap a mapping of the program's. */
void mapped_frees_forget(struct range range);

/* Fills in the block, the offset and the trace, from the latest free that held the address.
 * Async-signal-safe. */
bool mapped_frees_find(uint64_t address, struct heap_finding *finding);

#endif
