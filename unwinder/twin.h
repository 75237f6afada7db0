/* Spares the threads of a pool a walk each. Without CFI a walk is slow, and a thread that stands at
 * the same pc as another, with the same return addresses in the same places, has the same frames,
 * with the same trust. Async-signal-safe. */
#ifndef FAULTLINE_UNWINDER_TWIN_H
#define FAULTLINE_UNWINDER_TWIN_H

#include "unwinder/frame.h"
#include "unwinder/target.h"

struct twin {
    const struct registers *registers;
    uint64_t stack_top; /* 0 if unknown */
    struct stack *stack;
};

/* Stacks that have been walked. Zeroed at first. */
struct twins {
    struct twin walked[16];
    size_t count;
};

/* Remembers a walked thread, if its stack was slow to find and holds only plain calls. */
void twins_add(struct twins *twins, const struct twin *thread);

/* Sets the thread's stack from a twin's, with its frames in `frames`, which has room for
 * STACK_FRAME_LIMIT. Returns false if it has no twin. */
bool twins_copy(const struct twins *twins, const struct walk_target *target,
                const struct twin *thread, struct frame *frames);

#endif
