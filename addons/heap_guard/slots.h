/* The slots that hold guarded blocks. Each has inaccessible pages of its own on both sides.
 *
 * There is no lock: whoever moves a slot to SLOT_BUSY owns it. So fork() and signals need no care,
 * and all but slots_create() is async-signal-safe. */
#ifndef FAULTLINE_ADDONS_HEAP_GUARD_SLOTS_H
#define FAULTLINE_ADDONS_HEAP_GUARD_SLOTS_H

#include "addons/heap_guard/host.h"
#include "base/macros.h"

#include <stdatomic.h>

#define GUARD_SIZE (16 * KIB) /* at least */

enum slot_state { SLOT_UNUSED, SLOT_BUSY, SLOT_LIVE, SLOT_FREED };

struct slot {
    _Atomic enum slot_state state;
    atomic_bool was_opened; /* a bad access has been let through */
    _Atomic size_t freed_at;
    atomic_uint generation; /* counts its blocks */
    char *block;
    size_t size;
    struct trace allocated, freed;
};

extern struct slots_span {
    _Atomic uintptr_t start, size;
} slots_span __attribute__((visibility("hidden")));

ALWAYS_INLINE bool slots_contain(const void *pointer)
{
    uintptr_t size = atomic_load_explicit(&slots_span.size, memory_order_acquire);
    uintptr_t start = atomic_load_explicit(&slots_span.start, memory_order_relaxed);
    return !LIKELY((uintptr_t)pointer - start >= size);
}

/* Reserves address space for this many small slots, and for fewer large ones. */
bool slots_create(size_t slots);

/* For an address that the slots contain. */
struct slot *slots_find(const void *address);

/* A busy slot that such a block fits, or NULL. It has been free for as long as possible. */
struct slot *slots_acquire(size_t size, size_t alignment);

/* Puts the block against one of the guards, makes it accessible and fills its padding. If the
 * kernel refuses, the slot is given back. */
bool slot_place(struct slot *slot, size_t size, size_t alignment, bool at_start);

/* Makes a busy slot inaccessible and free. The block keeps its contents. */
void slot_release(struct slot *slot);

/* The changed byte of the padding that is nearest to the block, or NULL. */
const char *slot_find_damage(const struct slot *slot);

/* Whether the address is in the pages that the block occupies. */
bool slot_is_in_block_pages(const struct slot *slot, const char *address);

/* Lets accesses to the address succeed until the slot is freed or used again. */
bool slot_open(struct slot *slot, const char *address);

#endif
