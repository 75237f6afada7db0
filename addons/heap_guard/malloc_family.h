/* What the other wrappers share with those of the malloc family. */
#ifndef FAULTLINE_ADDONS_HEAP_GUARD_MALLOC_FAMILY_H
#define FAULTLINE_ADDONS_HEAP_GUARD_MALLOC_FAMILY_H

#include <stddef.h>

/* The malloc() and the malloc_usable_size() behind ours. */
void *malloc_find_next(void);
void *malloc_find_next_usable_size(void);

/* Copies a guarded block of `old_size` bytes to a new block, and frees it. If the new block is
 * NULL, nothing changes. Returns the new block. */
void *malloc_move_guarded(void *block, size_t old_size, void *new_block, size_t new_size);

#endif
