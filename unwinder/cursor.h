/* The state of one walk, which the walker and its methods share. */
#ifndef FAULTLINE_UNWINDER_CURSOR_H
#define FAULTLINE_UNWINDER_CURSOR_H

#include "unwinder/target.h"

enum { WALK_CHECKED_CALLS = 64, WALK_REPEATED_STEPS = 16 };

/* See methods/recursion.h. */
struct repeated_step {
    uint64_t callee_pc, caller_pc;
    uint32_t frame_size, return_offset;
    uint64_t kept, moved; /* the registers that stay as they are, and those that move as sp does */
    uint8_t trust;
};

struct walk_cursor {
    const struct walk_target *target;
    struct walk_frame frame;
    uint32_t depth;
    enum stop_reason stop_reason; /* STOP_NOT_WALKED until the walk has stopped */
    struct overwritten_return overwritten;

    /* These two are optional. Set at most one, after walk_begin(). */
    const struct return_ring *return_ring;
    const struct frame_cache *cache;
    /* Also optional: stop at code without CFI, where a step can take milliseconds. */
    bool needs_cfi;

    bool used_cache;    /* so some preserved registers are no longer known */
    uint64_t module_id; /* see frame_cache_find() */
    int return_age;     /* the age of the ring's next unused entry */
    uint32_t stack_switches;
    int64_t budget; /* how many more instructions and stack words may be examined */
    /* Hashes of the pairs of a callee's and a caller's pc that have passed the checks of CFI. */
    uint64_t checked_calls[WALK_CHECKED_CALLS];
    struct repeated_step repeated[WALK_REPEATED_STEPS];
};

#endif
