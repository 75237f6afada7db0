/* A stack to borrow for work that needs more than its caller may have: libunwind takes over 20 KiB,
 * and a fiber or a signal handler can have less. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_WALK_SPARE_STACK_H
#define FAULTLINE_HANDLER_WALK_SPARE_STACK_H

/* Leaves errno alone. If memory has run out, the function runs on the caller's stack. */
void spare_stack_call(void (*function)(void *), void *argument);

#endif
