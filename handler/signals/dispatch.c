/* What a signal means. Every case is decided here, and all of it is async-signal-safe.
 *
 * Faultline replaces the default action: the program's handlers run as they would without us, and
 * we act when the kernel would have killed the process. */
#include "handler/signals/dispatch.h"

#include "handler/api/settings.h"
#include "handler/context/heap_guard.h"
#include "handler/signals/crash.h"
#include "handler/signals/frame.h"
#include "handler/signals/guard.h"
#include "handler/signals/mask.h"
#include "handler/signals/origin.h"
#include "handler/signals/program_handler.h"

#include <errno.h>

/* The one exception to the model: no handler of the program's expects a fault on a guard page. */
static bool is_heap_guard_fault(const struct fault *fault)
{
    enum heap_verdict verdict = heap_guard_judge(fault->info, fault->context);
    if (verdict == HEAP_REPORT_AND_GO_ON)
        crash_report_and_go_on(fault);
    else if (verdict == HEAP_REPORT_AND_DIE)
        crash_report_and_die(fault);
    return verdict != HEAP_NOT_GUARDED;
}

/* Returns whether the signal is dealt with before the program's action comes into it. */
static bool intercept(const struct fault *fault)
{
    native_repair_thread_pointer();
    if (guard_on_fault(fault->info, fault->context))
        return true; /* it arose while this thread was making a report */
    if (is_heap_guard_fault(fault))
        return true;
    if (!mask_holds(fault))
        return false;
    /* The program has blocked it. The kernel would kill for a fault, whatever the action. */
    int saved_errno = errno;
    if (fault_is_from_cpu(fault))
        crash_report_and_die(fault);
    else
        mask_keep_pending(fault);
    errno = saved_errno;
    return true;
}

/* The program has no handler. */
static void on_default(const struct fault *fault)
{
    if (intercept(fault))
        return;
    if (origin_is_child(fault))
        crash_die(fault);
    else
        crash_report_and_die(fault);
}

static void run_handler(const struct fault *fault, const struct action *action)
{
    if (!program_handler_survives(fault, action))
        crash_report_and_die(fault);
}

/* The program has a handler, which our wrappers have seen. */
static void on_relay(const struct fault *fault, const struct action *action)
{
    bool is_fatal = signal_set_has(FATAL_SIGNALS, fault->info->si_signo);
    frame_function *run = is_fatal ? run_handler : program_handler_call;
    if (is_fatal && intercept(fault))
        return;
    if (!frame_is_misplaced(fault, action)) {
        run(fault, action);
        return;
    }
    frame_move(fault, action, run);
    crash_report_and_die(fault); /* its stack has overflowed, so the kernel would have killed */
}

static void run_earlier_action(const struct fault *fault, const struct action *earlier)
{
    const struct settings *settings = settings_current;
    bool reports_first = settings && settings->flags & FAULTLINE_REPORT_FIRST;
    bool is_reported =
        reports_first && (fault_enclosing_call(fault) || earlier_action_is_retrying(fault));
    if (reports_first && !is_reported && action_has_handler(earlier)) {
        crash_report_and_go_on(fault);
        is_reported = true;
    }
    if (earlier_action_survives(fault))
        return;
    if (is_reported)
        crash_die(fault);
    else
        crash_report_and_die(fault);
}

/* The program has called faultline_init(), which put us in front of the action that it found. */
static void on_chained(const struct fault *fault)
{
    const struct action *earlier = actions_earlier(fault->info->si_signo);
    if (intercept(fault))
        return;
    if (action_has_handler(earlier) && frame_is_misplaced(fault, earlier))
        frame_move(fault, earlier, run_earlier_action);
    run_earlier_action(fault, earlier);
}

/* ---- The entries ---- */

#define FAULT_OF(info, context)                                                                    \
    (&(struct fault){info, context,                                                                \
                     native_signal_frame(info, context, __builtin_return_address(0)),              \
                     __builtin_return_address(0)})

static void default_entry(int number, siginfo_t *info, void *context)
{
    (void)number;
    on_default(FAULT_OF(info, context));
}

static void chained_entry(int number, siginfo_t *info, void *context)
{
    if (!actions_redeliver_if_stripped(number))
        on_chained(FAULT_OF(info, context));
}

__attribute__((noinline)) static void enter_relay(size_t relay, siginfo_t *info, void *context,
                                                  void *return_address)
{
    char *frame = native_signal_frame(info, context, return_address);
    on_relay(&(struct fault){info, context, frame, return_address}, relay_action(relay));
}

/* clang-format off */
#define EIGHT(apply, n) apply(n##0) apply(n##1) apply(n##2) apply(n##3) \
                        apply(n##4) apply(n##5) apply(n##6) apply(n##7)
/* The numbers are octal. */
#define EACH_RELAY(apply) EIGHT(apply, 00) EIGHT(apply, 01) EIGHT(apply, 02) EIGHT(apply, 03) \
                          EIGHT(apply, 04) EIGHT(apply, 05) EIGHT(apply, 06) EIGHT(apply, 07)
#define DEFINE_RELAY(n) static void relay_##n(int number, siginfo_t *info, void *context) \
                        { (void)number; enter_relay(n, info, context, __builtin_return_address(0)); }
#define NAME_RELAY(n) relay_##n,

EACH_RELAY(DEFINE_RELAY)
const struct signal_entries dispatch_entries = {default_entry, chained_entry, {EACH_RELAY(NAME_RELAY)}};
/* clang-format on */
