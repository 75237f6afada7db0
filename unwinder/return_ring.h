/* The ring in which -finstrument-functions' hooks keep a thread's latest calls. The hooks are
 * linked into applications, so this layout is an interface: change its symbols' names with it. */
#ifndef FAULTLINE_UNWINDER_RETURN_RING_H
#define FAULTLINE_UNWINDER_RETURN_RING_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { RETURN_RING_SIZE = 64 };

struct return_entry {
    uintptr_t return_address;
    uintptr_t function;
    uintptr_t pc, sp;  /* where the function called the hook */
    uint32_t position; /* the ring's top when it was pushed */
    char padding[64 - 4 * sizeof(uintptr_t) - sizeof(uint32_t)];
};

struct return_ring {
    struct return_entry entries[RETURN_RING_SIZE];
    uint32_t top; /* the newest entry's position: it counts in bytes, and does not wrap with them */
    atomic_int tid; /* 0 while the ring is free */
    struct return_ring *next;
};

/* Every ring. They are reused, and never unmapped. */
extern __attribute__((visibility("default"))) struct return_ring *_Atomic faultline_return_rings;

static inline struct return_entry *return_ring_slot(const struct return_ring *ring,
                                                    uint32_t position)
{
    return (struct return_entry *)((char *)ring->entries + position % sizeof ring->entries);
}

/* `age` 0 is the newest entry, and -1 the one that was popped last. NULL if there is none, or it
 * has been dropped for a newer one. */
static inline const struct return_entry *return_ring_entry(const struct return_ring *ring, int age)
{
    uint32_t position = ring->top - (uint32_t)age * (uint32_t)sizeof(struct return_entry);
    const struct return_entry *entry = return_ring_slot(ring, position);
    return entry->position == position && entry->sp != 0 ? entry : NULL;
}

#endif
