#include "handler/signals/private_signal.h"

#include "handler/kernel.h"
#include "handler/signals/actions.h"

#include <errno.h>
#include <string.h>

/* The kernel's sigaction differs among CPUs, but begins alike. */
struct kernel_action {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long rest[6];
};

/* Each use has a code of its own. The C library's is SI_TKILL. */
static const int codes[PRIVATE_USE_COUNT] = {SI_TIMER, SI_QUEUE, SI_MESGQ};
static private_listener *listeners[PRIVATE_USE_COUNT];
static struct kernel_action library_action;

static void on_private_signal(int number, siginfo_t *info, void *context)
{
    native_repair_thread_pointer();
    int saved_errno = errno;
    size_t use = 0;
    while (use < PRIVATE_USE_COUNT && codes[use] != info->si_code)
        use++;
    if (use < PRIVATE_USE_COUNT && listeners[use])
        listeners[use](info->si_value.sival_int, context);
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

void private_signal_listen(enum private_use use, private_listener *listener)
{
    listeners[use] = listener;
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
    libc_sigaction(SIGSTKFLT, &model, &before);
    kernel_sigaction(SIGSTKFLT, NULL, &action);
    libc_sigaction(SIGSTKFLT, &before, NULL);
    action.handler = on_private_signal;
    kernel_sigaction(PRIVATE_SIGNAL, &action, NULL);
}

bool private_signal_send(enum private_use use, pid_t pid, pid_t tid, int value)
{
    siginfo_t info = {.si_signo = PRIVATE_SIGNAL, .si_code = codes[use]};
    info.si_value.sival_int = value;
    return syscall(SYS_rt_tgsigqueueinfo, pid, tid, PRIVATE_SIGNAL, &info) == 0;
}
