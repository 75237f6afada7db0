#include "handler/signals/private_signal.h"

#include "handler/kernel.h"
#include "handler/signals/guard.h"
#include "handler/threads/threads.h"

#include <errno.h>
#include <string.h>

/* The kernel's sigaction differs among CPUs, but begins alike. */
struct kernel_action {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long rest[6];
};

static struct kernel_action library_action;

static void on_private_signal(int number, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    if (info->si_code == SI_TIMER)
        guard_on_tick();
    else if (info->si_code == SI_QUEUE)
        threads_on_signal(info->si_value.sival_int, context);
    else if ((uintptr_t)library_action.handler > (uintptr_t)SIG_IGN)
        library_action.handler(number, info, context);
    errno = saved_errno;
}

static void kernel_sigaction(int number, const struct kernel_action *action,
                             struct kernel_action *before)
{
    syscall(SYS_rt_sigaction, number, action, before, KERNEL_SIGSET_SIZE);
}

/* For the instant in which the model below is installed. */
static void ignore(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
}

void private_signal_install(void)
{
    struct kernel_action action = {0};
    kernel_sigaction(PRIVATE_SIGNAL, NULL, &action);
    if (action.handler == on_private_signal)
        return;
    library_action = action;

    /* sigaction() refuses our signal, and only it knows the C library's return trampoline. So it
     * makes a model on a signal that Linux never sends. */
    struct sigaction model = {.sa_sigaction = ignore,
                              .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    memset(&model.sa_mask, 0xff, sizeof model.sa_mask);
    struct sigaction before;
    sigaction(SIGSTKFLT, &model, &before);
    kernel_sigaction(SIGSTKFLT, NULL, &action);
    sigaction(SIGSTKFLT, &before, NULL);
    action.handler = on_private_signal;
    kernel_sigaction(PRIVATE_SIGNAL, &action, NULL);
}

bool private_signal_send(pid_t pid, pid_t tid, int value)
{
    siginfo_t info = {.si_signo = PRIVATE_SIGNAL, .si_code = SI_QUEUE};
    info.si_value.sival_int = value;
    return syscall(SYS_rt_tgsigqueueinfo, pid, tid, PRIVATE_SIGNAL, &info) == 0;
}

void private_signal_remove_from(sigset_t *set)
{
    enum { WORD_BITS = 8 * sizeof(unsigned long), BIT = PRIVATE_SIGNAL - 1 };
    ((unsigned long *)set)[BIT / WORD_BITS] &= ~(1UL << BIT % WORD_BITS);
}
