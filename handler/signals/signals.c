#include "handler/signals/signals.h"

#include "handler/emulator.h"
#include "handler/kernel.h"
#include "handler/signals/crash.h"
#include "handler/signals/earlier.h"

#include <string.h>

const int fatal_signals[FATAL_SIGNAL_COUNT] = {SIGSEGV, SIGBUS,  SIGABRT, SIGFPE,
                                               SIGILL,  SIGTRAP, SIGSYS};

static struct {
    struct sigaction earlier;
    bool chained; /* our handler is installed, or one that displaced it may call it */
} slots[FATAL_SIGNAL_COUNT];

static SAFE_THREAD_LOCAL int given_up;

/* FATAL_SIGNAL_COUNT for any other signal. */
static size_t index_of(int number)
{
    size_t i = 0;
    while (i < FATAL_SIGNAL_COUNT && fatal_signals[i] != number)
        i++;
    return i;
}

struct sigaction *signals_earlier_action(int number)
{
    return &slots[index_of(number)].earlier;
}

static bool is_function(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static struct sigaction our_action(bool restarts)
{
    struct sigaction action = {.sa_sigaction = crash_on_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | (restarts ? SA_RESTART : 0)};
    memset(&action.sa_mask, 0xff, sizeof action.sa_mask); /* thread cancellation too */
    sigdelset(&action.sa_mask, SIGSYS);                   /* a sandbox may trap our system calls */
    return action;
}

static bool install(size_t index)
{
    struct sigaction current;
    if (sigaction(fatal_signals[index], NULL, &current) != 0)
        return false;
    /* Going in front of a handler that chains to us would make a loop. */
    if (slots[index].chained && is_function(&current))
        return true;
    struct sigaction ours = our_action(!is_function(&current) || current.sa_flags & SA_RESTART);
    slots[index].earlier = current;
    slots[index].chained = sigaction(fatal_signals[index], &ours, NULL) == 0;
    return slots[index].chained;
}

bool signals_install(struct faultline_error *error)
{
    for (size_t i = 0; i < FATAL_SIGNAL_COUNT; i++) {
        if (!install(i)) {
            error_from_errno(error, "cannot handle %s", report_signal_name(fatal_signals[i]));
            signals_uninstall();
            return false;
        }
    }
    return true;
}

void signals_uninstall(void)
{
    for (size_t i = 0; i < FATAL_SIGNAL_COUNT; i++) {
        struct sigaction current;
        if (sigaction(fatal_signals[i], NULL, &current) != 0)
            continue;
        slots[i].chained &= current.sa_sigaction != crash_on_signal && is_function(&current);
        if (current.sa_sigaction == crash_on_signal)
            sigaction(fatal_signals[i], &slots[i].earlier, NULL);
    }
}

static bool is_stripped(const struct sigaction *action)
{
    return action->sa_sigaction == crash_on_signal && !(action->sa_flags & SA_SIGINFO);
}

bool signals_amend(int number, const struct sigaction *wanted, struct sigaction *ours)
{
    size_t index = index_of(number);
    if (index == FATAL_SIGNAL_COUNT || !slots[index].chained)
        return false;
    *ours = our_action(true);
    struct sigaction current;
    if (wanted->sa_handler != SIG_DFL || sigaction(number, NULL, &current) != 0)
        return is_stripped(wanted);
    /* Over ours, and from anywhere but a handler, the default means what it says. */
    if (!is_function(&current) ||
        (current.sa_sigaction == crash_on_signal && !earlier_is_running()))
        return false;
    slots[index].earlier = *wanted;
    given_up = number;
    return true;
}

bool signals_was_given_up(int number)
{
    return given_up == number;
}

bool signals_redeliver_if_stripped(int number)
{
    struct sigaction current;
    if (sigaction(number, NULL, &current) != 0 || !is_stripped(&current))
        return false;
    current = our_action(true);
    given_up = number;
    return sigaction(number, &current, NULL) == 0 && kernel_signal_thread(kernel_tid(), number);
}

void signals_seize(struct sigaction displaced[FATAL_SIGNAL_COUNT])
{
    struct sigaction ours = our_action(true);
    for (size_t i = 0; i < FATAL_SIGNAL_COUNT; i++)
        sigaction(fatal_signals[i], &ours, &displaced[i]);
}

void signals_hand_back(const struct sigaction displaced[FATAL_SIGNAL_COUNT])
{
    for (size_t i = 0; i < FATAL_SIGNAL_COUNT; i++)
        if (displaced[i].sa_sigaction != crash_on_signal)
            sigaction(fatal_signals[i], &displaced[i], NULL);
}

void signals_restore_default(int number)
{
    slots[index_of(number)].chained = false;
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

/* A handler that chains to ours might go on after it returns, and undo the default action. */
static bool returns_to_kernel(int number)
{
    struct sigaction current;
    return sigaction(number, NULL, &current) == 0 &&
           (current.sa_sigaction == crash_on_signal || !is_function(&current));
}

void signals_die(const struct fault *fault)
{
    int number = fault->info.si_signo;
    if (getpid() == 1)
        _exit(128 + number); /* the kernel would drop the signal */
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    kernel_mask_signals(returns_to_kernel(number) ? SIG_BLOCK : SIG_UNBLOCK, &only, NULL);
    sigdelset(&fault->context->uc_sigmask, number);
    signals_restore_default(number);
    bool is_queued = !emulator_is_present && syscall(SYS_rt_tgsigqueueinfo, getpid(), kernel_tid(),
                                                     number, &fault->info) == 0;
    if (!is_queued && !kernel_signal_thread(kernel_tid(), number) && kill(getpid(), number) != 0 &&
        !fault_is_retried(fault))
        _exit(128 + number);
}
