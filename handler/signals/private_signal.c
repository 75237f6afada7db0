#include "handler/signals/private_signal.h"

#include "handler/kernel.h"
#include "handler/signals/actions.h"

#include <errno.h>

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

void private_signal_listen(enum private_use use, private_listener *listener)
{
    listeners[use] = listener;
    struct kernel_action action = {0};
    kernel_sigaction(PRIVATE_SIGNAL, NULL, &action);
    if (action.handler == on_private_signal)
        return;
    library_action = action;
    /* sigaction() refuses our signal. */
    action = actions_kernel_action(on_private_signal, ~(signal_set)0);
    kernel_sigaction(PRIVATE_SIGNAL, &action, NULL);
}

bool private_signal_send(enum private_use use, pid_t pid, pid_t tid, int value)
{
    siginfo_t info = {.si_signo = PRIVATE_SIGNAL, .si_code = codes[use]};
    info.si_value.sival_int = value;
    return syscall(SYS_rt_tgsigqueueinfo, pid, tid, PRIVATE_SIGNAL, &info) == 0;
}
