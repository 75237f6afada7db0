/* A pool of the stacks on which a thread can still take a signal once its own has overflowed. */
#ifndef FAULTLINE_HANDLER_THREADS_ALTERNATE_STACK_H
#define FAULTLINE_HANDLER_THREADS_ALTERNATE_STACK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct alternate_stack {
    char *memory;
    struct slab *slab;
    atomic_uint tid; /* of the thread that it was installed in, or 0 */
    /* On their way to a new thread. */
    union {
        void *(*posix)(void *);
        int (*c11)(void *);
    } routine;
    void *argument;
};

/* None of these takes a lock, so they also work in the child of a fork(). */

/* Returns NULL if memory has run out. */
struct alternate_stack *alternate_stack_take(void);
void alternate_stack_give_back(struct alternate_stack *stack);

/* For the calling thread. A stack that the application has set stays, if it can hold a signal. */
void alternate_stack_install(struct alternate_stack *stack);
/* Fails, and leaves it, if the thread is running on it. */
bool alternate_stack_uninstall(struct alternate_stack *stack);

/* Async-signal-safe. The count is an upper bound. */
size_t alternate_stack_count(void);
void alternate_stack_list_threads(void (*visit)(void *argument, uint32_t tid), void *argument);

#endif
