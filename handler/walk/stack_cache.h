/* Remembers whole stacks that are walked again and again. A walk by the frame cache cannot read a
 * frame before it has looked up the one below. Here each return address has a known place and a
 * known value, so checking them takes a fraction of that time. Async-signal-safe.
 *
 * A check reads only what the walk would read, in the same order, and stops at the first
 * difference. So it gives the frames that the walk would give. */
#ifndef FAULTLINE_HANDLER_WALK_STACK_CACHE_H
#define FAULTLINE_HANDLER_WALK_STACK_CACHE_H

#include "base/range.h"
#include "unwinder/frame_cache.h"

#include <stdatomic.h>

enum { STACK_STEP_LIMIT = 72 }; /* as many as a related stack needs; the walk does the rest */

enum stack_step_kind {
    STEP_NOT_REPEATABLE, /* only the walk can take it */
    STEP_BY_SP,
    STEP_BY_RECORD, /* the frame pointer leads to the caller's, and the return address follows */
};

/* From a frame to its caller. Addresses are distances from the sp at which the walk started. */
struct stack_step {
    uint64_t key;       /* the caller's, as in the frame cache */
    uint64_t module_id; /* of the latest module so far that can be unloaded, or 0 */
    int32_t slot;       /* of the return address */
    int32_t sp;         /* the caller's */
    int32_t fp_slot;    /* where the caller's frame pointer was last saved; -1 if it never was */
    uint16_t id_index;  /* 0 unless the step changes module_id */
    uint8_t kind;
    uint8_t followers; /* how many more of its kind follow, up to the next change of module */
};

struct cached_stack {
    atomic_int is_busy; /* RISC-V exchanges no single byte without a library */
    bool is_whole;      /* the last step leads to the outermost frame */
    uint32_t count;
    uint64_t pc, sp;                               /* where the walk started */
    struct stack_step steps[1 + STACK_STEP_LIMIT]; /* the first only stands for the start */
};

/* The stack that was recorded from this start and for this caller, or NULL. The calling thread has
 * it to itself until stack_cache_release(). It never waits. */
struct cached_stack *stack_cache_acquire(uint64_t pc, uint64_t sp, uintptr_t caller);

/* Counts a walk that the cache could not finish. Now and then it returns an empty stack, which
 * replaces another: fill it with stack_cache_add(), and call stack_cache_finish(). */
struct cached_stack *stack_cache_count_miss(uint64_t pc, uint64_t sp, uintptr_t caller);

/* Appends the step that `rule` made from the callee. Fails if the stack must end before it. */
bool stack_cache_add(struct cached_stack *stack, struct cached_frame callee, cached_rule rule,
                     struct cached_frame caller, cached_rule caller_rule, uint64_t module_id);

/* Releases a stack that has been filled. */
void stack_cache_finish(struct cached_stack *stack);

/* Whether a walk that has stored `count` frames, the last with this key and sp, is back on the
 * stack, and may repeat the rest of it without leaving the readable range. */
bool stack_cache_rejoins(const struct cached_stack *stack, size_t count, uint64_t key, uint64_t sp,
                         uint64_t module_id, struct range readable);

static inline void stack_cache_release(struct cached_stack *stack)
{
    atomic_store_explicit(&stack->is_busy, false, memory_order_release);
}

#endif
