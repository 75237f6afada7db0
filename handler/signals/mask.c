#include "handler/signals/mask.h"

#include "base/macros.h"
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

static const struct mask_record *find_record(signal_set kernel)
{
    const struct mask_history *history = &thread_state()->masks;
    for (size_t i = 0; kernel & MARKER && i < COUNT(history->records); i++)
        if (!((history->records[i].kernel ^ kernel) & STANDARD_SIGNALS))
            return &history->records[i];
    return NULL;
}

/* The kernel may have added to the current mask, for a handler. */
static const struct mask_record *find_current_record(signal_set kernel)
{
    const struct mask_history *history = &thread_state()->masks;
    const struct mask_record *exact = find_record(kernel), *latest = history->records;
    bool applies = history->is_current && (!exact || exact == latest) &&
                   !(latest->kernel & STANDARD_SIGNALS & ~kernel);
    return applies ? latest : NULL;
}

static signal_set program_mask(signal_set kernel)
{
    const struct mask_record *record = find_current_record(kernel);
    if (!record)
        record = find_record(kernel);
    return record ? (kernel & ~MARKER) | (record->program & (FAULT_SIGNALS | MARKER)) : kernel;
}

static void remember(struct mask_record record)
{
    struct mask_history *history = &thread_state()->masks;
    history->is_current = (record.kernel & MARKER) != 0;
    if (!history->is_current)
        return;
    const struct mask_record *replaced = find_record(record.kernel);
    size_t i = replaced ? (size_t)(replaced - history->records) : COUNT(history->records) - 1;
    for (; i > 0; i--)
        history->records[i] = history->records[i - 1];
    history->records[0] = record;
}

static signal_set kernel_mask(signal_set program, signal_set held)
{
    return held ? (program & ~held) | MARKER : program;
}

/* Of the signals that the program blocks, only those in `may_hold` are taken from the kernel. If an
 * earlier mask would then look the same, the rarest faults stay blocked to tell the two apart. */
static void set_mask(signal_set program, signal_set may_hold)
{
    static const uint8_t rarest[] = {SIGSYS, SIGTRAP, SIGFPE, SIGILL, SIGBUS};
    signal_set held = program & may_hold & holdable();
    for (size_t i = 0; i < COUNT(rarest); i++) {
        const struct mask_record *earlier = find_record(kernel_mask(program, held));
        if (earlier && (earlier->program ^ program) & FAULT_SIGNALS)
            held &= ~SIGNAL_BIT(rarest[i]);
    }
    remember((struct mask_record){program, kernel_mask(program, held)});
    signal_set_mask(SIG_SETMASK, kernel_mask(program, held));
}

static bool has_records(void)
{
    return thread_state()->masks.records[0].kernel != 0;
}

bool mask_is_involved(signal_set set)
{
    return has_records() || (holdable() && set & (holdable() | MARKER));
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
    if (has_records())
        mask_change(SIG_BLOCK, 0);
}

struct mask_pause mask_pause(void)
{
    signal_set kernel = has_records() ? signal_set_mask(SIG_BLOCK, 0) : 0;
    if (program_mask(kernel) == kernel)
        return (struct mask_pause){false};
    signal_set_mask(SIG_SETMASK, program_mask(kernel));
    return (struct mask_pause){true, kernel};
}

void mask_resume(struct mask_pause pause)
{
    if (pause.is_needed)
        signal_set_mask(SIG_SETMASK, pause.kernel);
}

int mask_suspend(int (*suspend)(const sigset_t *), const sigset_t *set)
{
    struct suspension outer = thread_state()->suspension;
    struct mask_pause pause = mask_pause();
    thread_state()->suspension = (struct suspension){signal_set_load(set), (uintptr_t)&outer};
    int result = suspend(set);
    thread_state()->suspension = outer;
    mask_resume(pause);
    return result;
}

signal_set mask_in_kernel_at(const struct fault *fault)
{
    enum { CALL_FRAMES = 256 };
    const struct suspension *suspension = &thread_state()->suspension;
    bool is_suspended = suspension->frame - fault_stack_pointer(fault) < CALL_FRAMES &&
                        !fault_is_from_cpu(fault) &&
                        !signal_set_has(suspension->mask, fault->info->si_signo);
    return is_suspended ? suspension->mask : signal_set_load(&fault->context->uc_sigmask);
}

signal_set mask_at(const ucontext_t *context)
{
    return program_mask(signal_set_load(&context->uc_sigmask));
}

/* If the kernel's mask has the signal too, a call such as ppoll() has let it in on purpose. */
bool mask_holds(const struct fault *fault)
{
    signal_set kernel = signal_set_load(&fault->context->uc_sigmask);
    /* A match with an earlier mask may be chance, which must not cost the program a repair. */
    if (fault_is_from_cpu(fault) && !find_current_record(kernel))
        return false;
    return signal_set_has(program_mask(kernel) & ~kernel, fault->info->si_signo);
}

/* The kernel takes a sender's details only from a thread that names itself. */
void mask_keep_pending(const struct fault *fault)
{
    int number = fault->info->si_signo;
    sigset_t *after_return = &fault->context->uc_sigmask;
    signal_set kernel = signal_set_load(after_return);
    signal_set_mask(SIG_BLOCK, ENTRY_MASK | SIGNAL_BIT(number));
    remember((struct mask_record){program_mask(kernel), kernel | SIGNAL_BIT(number)});
    signal_set_store(after_return, kernel | SIGNAL_BIT(number));
    if (fault->info->si_code == SI_TKILL)
        syscall(SYS_rt_tgsigqueueinfo, getpid(), kernel_tid(), number, fault->info);
    else
        syscall(SYS_rt_sigqueueinfo, kernel_tid(), number, fault->info);
}
