/* Which memory a backtrace can read without asking the kernel. A thread's own stack stays mapped
 * for as long as the thread lives, so its pages are checked only once. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_WALK_THREAD_STACK_H
#define FAULTLINE_HANDLER_WALK_THREAD_STACK_H

#include "base/macros.h"
#include "base/range.h"

/* It lies just above the stack, where a buffer overflow reaches it, so it has a checksum. */
struct thread_stack {
    uintptr_t start, end, checksum;
    uintptr_t gap; /* an unreadable address below the stack, or 0 */
};
extern SAFE_THREAD_LOCAL volatile struct thread_stack thread_stack;

void thread_stack_prepare(void);

/* The part of the calling thread's own stack that has been checked. It may be empty. */
static inline struct range thread_stack_known(void)
{
    struct range known = {thread_stack.start, thread_stack.end};
    return thread_stack.checksum == (uintptr_t)(3 * known.start + ~known.end) ? known
                                                                              : (struct range){0};
}

/* Readable memory around the caller's sp: the thread's own stack, or else only the page of `sp`, as
 * on a fiber's stack or a signal stack. */
struct range thread_stack_around(uintptr_t sp);

#endif
