/* Which memory a backtrace can read without asking the kernel. A thread's own stack stays mapped
 * for as long as the thread lives, so its pages are checked only once. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_WALK_THREAD_STACK_H
#define FAULTLINE_HANDLER_WALK_THREAD_STACK_H

#include "base/range.h"
#include "handler/threads/thread_state.h"

void thread_stack_prepare(void);

/* The part of the calling thread's own stack that has been checked. It may be empty. */
static inline struct range thread_stack_known(void)
{
    const struct thread_state *state = thread_state();
    uintptr_t start = state->checked_stack_start;
    return (struct range){start, start ? state->checked_stack_end : 0};
}

/* Readable memory around the caller's sp: the thread's own stack, or else only the page of `sp`, as
 * on a fiber's stack or a signal stack. */
struct range thread_stack_around(uintptr_t sp);

#endif
