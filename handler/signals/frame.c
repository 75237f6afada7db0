#include "handler/signals/frame.h"

#include "base/macros.h"
#include "base/memory.h"
#include "handler/threads/thread_state.h"

#include <errno.h>

/* The largest of any CPU: what a leaf function may use below sp, and what saved registers need. */
enum { RED_ZONE = 512, FRAME_ALIGNMENT = 64 };
/* For our own frames under the handler's. */
enum { OWN_FRAMES = 1024 };

static bool is_adopted;

/* It is known by how it takes the signal with which it preempts goroutines. */
void frame_watch_for_adoption(int number, const struct sigaction *action)
{
    signal_set open = ALL_SIGNALS & ~LIBRARY_SIGNALS & ~signal_set_load(&action->sa_mask);
    unsigned flags = SA_ONSTACK | SA_SIGINFO | SA_RESTART;
    if (number == SIGURG && !open && ((unsigned)action->sa_flags & flags) == flags)
        is_adopted = true;
}

static bool is_on_our_stack(const ucontext_t *context)
{
    return context->uc_stack.ss_sp == thread_state()->alternate_stack;
}

bool frame_is_misplaced(const struct fault *fault, const struct action *action)
{
    if (!fault->frame || !fault_alternate_stack_holds(fault, (uintptr_t)fault->frame) ||
        fault_alternate_stack_holds(fault, fault_stack_pointer(fault)))
        return false;
    /* Without the wrappers any program can see our stack, and may count on it. */
    return !(action->flags & SA_ONSTACK) ||
           (is_on_our_stack(fault->context) && wrappers_apply && !is_adopted);
}

struct move {
    struct fault fault;
    const struct action *action;
    frame_function *function;
};

static void after_move(void *argument)
{
    struct move move = *(const struct move *)argument; /* the next signal overwrites it */
    stack_t *stack = &move.fault.context->uc_stack, ours = *stack;
    bool hides_stack = is_on_our_stack(move.fault.context);
    if (hides_stack)
        *stack = (stack_t){.ss_flags = SS_DISABLE};
    move.function(&move.fault, move.action);
    /* The kernel installs this stack on return, and a context switch may have changed threads. */
    ours.ss_sp = thread_state()->alternate_stack;
    if (hides_stack && stack->ss_flags == SS_DISABLE && ours.ss_sp)
        *stack = ours;
}

static bool is_writable(uintptr_t start, uintptr_t end)
{
    int saved_errno = errno;
    bool writable = start < end && memory_is_writable(end - 1) && memory_is_writable(start);
    errno = saved_errno;
    return writable;
}

void frame_move(const struct fault *fault, const struct action *action, frame_function *function)
{
    const stack_t *stack = &fault->context->uc_stack;
    uintptr_t start = (uintptr_t)fault->frame, end = (uintptr_t)stack->ss_sp + stack->ss_size;
    uintptr_t distance = ALIGN_DOWN(fault_stack_pointer(fault) - RED_ZONE - end, FRAME_ALIGNMENT);
    if (fault->info->si_signo == SIGSEGV &&
        !is_writable(start + distance - OWN_FRAMES, end + distance))
        return;
    memory_copy((void *)(start + distance), start, end - start);
    struct move move = {{(siginfo_t *)((uintptr_t)fault->info + distance),
                         (ucontext_t *)((uintptr_t)fault->context + distance),
                         (char *)(start + distance), fault->return_address},
                        action,
                        function};
    native_move_context(move.fault.context, distance);
    native_enter_handler(after_move, &move, move.fault.frame, fault->return_address);
}
