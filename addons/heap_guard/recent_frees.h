/* Who called free() lately, for the blocks that are not guarded. Each thread writes a ring of its
 * own, so that threads share no cache line. */
#ifndef FAULTLINE_ADDONS_HEAP_GUARD_RECENT_FREES_H
#define FAULTLINE_ADDONS_HEAP_GUARD_RECENT_FREES_H

#include "base/macros.h"

#include <stdbool.h>
#include <stdint.h>

struct recent_free {
    void *block;  /* NULL if the entry has been withdrawn */
    void *caller; /* NULL if it has not been written */
};

/* A ring is made of segments, which are aligned to their size. */
enum { SEGMENT_ENTRIES = 128, SEGMENT_SIZE = SEGMENT_ENTRIES * sizeof(struct recent_free) };

/* Where this thread's next free goes, unless that is the end of a segment. NULL without a ring. */
extern SAFE_THREAD_LOCAL struct recent_free *recent_frees_cursor;

/* Adds a free, unless that takes more than a few instructions. */
ALWAYS_INLINE bool recent_frees_add_quickly(void *block, void *caller)
{
    struct recent_free *entry = recent_frees_cursor;
    if (!LIKELY((uintptr_t)entry % SEGMENT_SIZE != 0))
        return false;
    recent_frees_cursor = entry + 1;
    entry->block = block;
    entry->caller = caller;
    return true;
}

bool recent_frees_prepare(void);
void recent_frees_add(void *block, void *caller);

/* Takes back this thread's latest free, if it is of this block: realloc() has kept it. */
ALWAYS_INLINE void recent_frees_withdraw(uintptr_t block)
{
    struct recent_free *next = recent_frees_cursor;
    if (next && (uintptr_t)next[-1].block == block)
        next[-1].block = NULL;
}

/* From now on some frees go unseen, so none is certain to be the latest. */
void recent_frees_distrust(void);

/* In the child of a fork(). */
void recent_frees_keep_own_thread(void);

/* The rest is for a crash, while the other threads are stopped. Async-signal-safe. */

struct found_free {
    struct recent_free entry;
    uint32_t tid;
};

/* This thread's latest free, or NULL. */
const struct recent_free *recent_frees_own_latest(void);

/* The latest free of the block apart from `except`, which may be NULL. Fails if a later one may
 * have been dropped, or if two threads freed the block at about the same time. */
bool recent_frees_find(const void *block, const struct recent_free *except,
                       struct found_free *found);

/* Whether every free so far is still in a ring. */
bool recent_frees_are_complete(void);

/* Calls the function with each block that is in a ring, perhaps more than once. */
void recent_frees_visit(void (*visit)(void *block, void *context), void *context);

#endif
