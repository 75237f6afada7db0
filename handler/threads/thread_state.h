/* All that the handler keeps for each thread. Async-signal-safe.
 *
 * It lies just above the thread's stack, where a buffer overflow reaches it, so it is checked at
 * each use. */
#ifndef FAULTLINE_HANDLER_THREADS_THREAD_STATE_H
#define FAULTLINE_HANDLER_THREADS_THREAD_STATE_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* See signals/mask.h. */
struct mask_record {
    uint64_t program, kernel;
};
struct mask_history {
    struct mask_record records[4]; /* the latest first, each with a different mask in the kernel */
    bool is_current;               /* the first is the last mask that the program has set */
};

/* The mask of a call of sigsuspend(), which is stale once a handler has jumped out of it. */
struct suspension {
    uint64_t mask;
    uintptr_t frame;
};

/* A fault that keeps coming back after an earlier handler has returned from it. */
struct retries {
    uint64_t fingerprint, left_at, waited;
    unsigned count;
};

struct thread_state {
    const struct thread_state *first_check;

    struct alternate_stack *pool_entry;
    void *alternate_stack; /* the start of ours, or NULL */
    uintptr_t stack_top;   /* 0 if unknown */
    bool is_exiting;
    const char *init_error;

    struct mask_history masks;
    struct suspension suspension;
    struct handler_call *handler_call; /* stale once a handler has jumped away */
    struct retries retries;
    int given_up;          /* the signal whose handler has last restored the default */
    int default_confirmed; /* the signal last set to the default that it already had */

    const ucontext_t *presented_context; /* if set, shown in place of where parking finds it */

    /* See walk/thread_stack.h. The start is 0 until part of the stack has been checked. */
    volatile uintptr_t checked_stack_start, checked_stack_end, gap_below_stack;

    const struct thread_state *last_check;
};

/* The calling thread's. It starts as zeros, and does so again if it has been overwritten. */
struct thread_state *thread_state(void);

/* The calling thread's id, without a system call. In the child of vfork() it is the parent's. */
pid_t thread_id(void);

#endif
