#include "handler/signals/mask.h"

#include "handler/kernel.h"
#include "handler/signals/actions.h"
#include "handler/threads/thread_state.h"

#define MARKER SIGNAL_BIT(SIGSTKFLT)
/* An emulator cannot block all of the others. */
#define STANDARD_SIGNALS (SIGNAL_BIT(32) - 1)

static signal_set holdable(void)
{
    return wrappers_apply ? FAULT_SIGNALS & actions_handled() : 0;
}

/* The kernel may have added to the recorded mask, for a handler. */
static signal_set program_mask(signal_set kernel)
{
    const struct mask_record *record = &thread_state()->mask;
    if (!record->kernel || record->kernel & STANDARD_SIGNALS & ~kernel)
        return kernel;
    return (kernel & ~MARKER) | (record->program & (FAULT_SIGNALS | MARKER));
}

/* Of the signals that the program blocks, only those in `may_hold` are taken from the kernel. */
static void set_mask(signal_set program, signal_set may_hold)
{
    signal_set held = program & may_hold & holdable();
    signal_set kernel = held ? (program & ~held) | MARKER : program;
    thread_state()->mask = held ? (struct mask_record){program, kernel} : (struct mask_record){0};
    signal_set_mask(SIG_SETMASK, kernel);
}

bool mask_is_involved(signal_set set)
{
    return thread_state()->mask.kernel || set & holdable();
}

signal_set mask_change(int how, signal_set set)
{
    set &= ALL_SIGNALS & ~LIBRARY_SIGNALS;
    /* No signal may find the record and the kernel at odds. A sandbox may trap the call. */
    signal_set kernel = signal_set_mask(SIG_BLOCK, ALL_SIGNALS & ~SIGNAL_BIT(SIGSYS));
    signal_set before = program_mask(kernel);
    signal_set after = how == SIG_BLOCK ? before | set : how == SIG_UNBLOCK ? before & ~set : set;
    set_mask(after, set | ~kernel);
    return before;
}

void mask_adopt(void)
{
    signal_set blocked = holdable() ? signal_set_mask(SIG_BLOCK, 0) & holdable() : 0;
    if (blocked)
        mask_change(SIG_BLOCK, blocked);
}

void mask_release(void)
{
    if (thread_state()->mask.kernel)
        mask_change(SIG_BLOCK, 0);
}

struct mask_pause mask_pause(void)
{
    if (!thread_state()->mask.kernel)
        return (struct mask_pause){false};
    signal_set kernel = signal_set_mask(SIG_BLOCK, 0);
    signal_set_mask(SIG_SETMASK, program_mask(kernel));
    return (struct mask_pause){true, kernel};
}

void mask_resume(struct mask_pause pause)
{
    if (pause.is_needed)
        signal_set_mask(SIG_SETMASK, pause.kernel);
}

signal_set mask_at(const ucontext_t *context)
{
    return program_mask(signal_set_load(&context->uc_sigmask));
}

/* If the kernel's mask has the signal too, a call such as ppoll() has let it in on purpose. */
bool mask_holds(const struct fault *fault)
{
    signal_set kernel = signal_set_load(&fault->context->uc_sigmask);
    return signal_set_has(program_mask(kernel) & ~kernel, fault->info->si_signo);
}

/* The kernel takes a sender's details only from a thread that names itself. */
void mask_keep_pending(const struct fault *fault)
{
    int number = fault->info->si_signo;
    sigset_t *after_return = &fault->context->uc_sigmask;
    signal_set_store(after_return, signal_set_load(after_return) | SIGNAL_BIT(number));
    signal_set_mask(SIG_BLOCK, SIGNAL_BIT(number));
    if (fault->info->si_code == SI_TKILL)
        syscall(SYS_rt_tgsigqueueinfo, getpid(), kernel_tid(), number, fault->info);
    else
        syscall(SYS_rt_sigqueueinfo, kernel_tid(), number, fault->info);
}
