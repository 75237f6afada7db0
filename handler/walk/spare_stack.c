#include "handler/walk/spare_stack.h"

#include "base/arena.h"
#include "base/macros.h"
#include "handler/arch/native.h"
#include "handler/signals/signal_set.h"

#include <errno.h>
#include <stdatomic.h>

#define STACK_SIZE (128 * KIB)

/* One is kept. A thread that finds it in use maps another, and so never waits. */
static char *_Atomic spare;

void spare_stack_call(void (*function)(void *), void *argument)
{
    int saved_errno = errno;
    char *stack = atomic_exchange(&spare, NULL);
    stack = stack ? stack : arena_pages.acquire(STACK_SIZE);
    if (stack) {
        /* A handler might start on the alternate stack that we have left, or scan the thread's. */
        signal_set mask = signal_set_mask(SIG_BLOCK, ALL_SIGNALS & ~FATAL_SIGNALS);
        native_call_on_stack(function, argument, stack + STACK_SIZE);
        signal_set_mask(SIG_SETMASK, mask);
        stack = atomic_exchange(&spare, stack);
        if (stack)
            arena_pages.release(stack, STACK_SIZE);
    } else {
        function(argument);
    }
    errno = saved_errno;
}
