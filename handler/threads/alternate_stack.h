/* A pool of the stacks on which a thread can still take a signal once its own has overflowed.
 *
 * None of this takes a lock, so it also works in the child of a fork(). Apart from sigaltstack it
 * makes only system calls that the C library makes for a thread's own stack. */
#ifndef FAULTLINE_HANDLER_THREADS_ALTERNATE_STACK_H
#define FAULTLINE_HANDLER_THREADS_ALTERNATE_STACK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A thread's entry in the pool. */
struct alternate_stack {
    char *memory; /* NULL until it is mapped */
    struct slab *slab;
    atomic_uint tid; /* of the thread that has it, or 0 */
    /* On their way to a new thread. */
    union {
        void *(*posix)(void *);
        int (*c11)(void *);
    } routine;
    void *argument;
};

/* Returns NULL if memory has run out. Without `needs_memory` the entry only lists the thread. */
struct alternate_stack *alternate_stack_take(bool needs_memory);
void alternate_stack_give_back(struct alternate_stack *stack);

/* For the calling thread. A stack that the program has set stays in use. */
void alternate_stack_install(struct alternate_stack *stack);
/* Fails, and leaves it, if the thread is running on it. */
bool alternate_stack_uninstall(void);
/* Puts the calling thread's back in use, after the program has disabled its own. */
void alternate_stack_enable(void);

/* In the child of a fork(), where the other threads are gone and this one has a new id. */
void alternate_stack_after_fork(void);

/* Async-signal-safe. The count is an upper bound. */
size_t alternate_stack_count(void);
void alternate_stack_list_threads(void (*visit)(void *argument, uint32_t tid), void *argument);

#endif
