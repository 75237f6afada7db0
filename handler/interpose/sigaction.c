/* Wraps each way of setting a signal's action. */
#include "handler/interpose/libc.h"
#include "handler/signals/actions.h"
#include "handler/signals/frame.h"
#include "handler/signals/mask.h"

#include <faultline/error.h>

#include <errno.h>

FAULTLINE_API int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    libc();
    if (!wrappers_apply)
        return libc_sigaction(sig, act, oact);
    if (act)
        frame_watch_for_adoption(sig, act);
    return actions_set(sig, act, oact);
}

static sighandler_t set_handler(int number, sighandler_t handler, unsigned flags, signal_set mask)
{
    struct sigaction wanted = {.sa_handler = handler, .sa_flags = (int)flags}, before;
    signal_set_store(&wanted.sa_mask, mask);
    if (handler == SIG_ERR)
        errno = EINVAL;
    else if (sigaction(number, &wanted, &before) == 0)
        return before.sa_handler;
    return SIG_ERR;
}

/* Only the C library knows what siginterrupt() has asked for, so it sets the other signals. */
static sighandler_t set_lasting_handler(int number, sighandler_t handler)
{
    const struct libc *next = libc();
    if (actions_mode() != SIGNALS_OFF && signal_set_has(FATAL_SIGNALS, number))
        return set_handler(number, handler, SA_RESTART, SIGNAL_BIT(number));
    return actions_visible_handler(number, next->signal(number, handler));
}

static sighandler_t set_one_shot_handler(int number, sighandler_t handler)
{
    return set_handler(number, handler, SA_RESETHAND | SA_NODEFER, 0);
}

#define ALIAS(name, target)                                                                        \
    FAULTLINE_API sighandler_t name(int sig, sighandler_t handler) __attribute__((alias(#target)))

/* NOLINTBEGIN(readability-redundant-declaration) */
ALIAS(signal, set_lasting_handler);
ALIAS(bsd_signal, set_lasting_handler);
ALIAS(ssignal, set_lasting_handler);
ALIAS(sysv_signal, set_one_shot_handler);
ALIAS(__sysv_signal, set_one_shot_handler); /* what signal() means in strict C */
/* NOLINTEND(readability-redundant-declaration) */

FAULTLINE_API sighandler_t sigset(int sig, sighandler_t disp)
{
    struct sigaction current;
    if (sigaction(sig, NULL, &current) != 0 ||
        (disp != SIG_HOLD && set_handler(sig, disp, 0, 0) == SIG_ERR))
        return SIG_ERR;
    signal_set before = mask_change(disp == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, SIGNAL_BIT(sig));
    return signal_set_has(before, sig) ? SIG_HOLD : current.sa_handler;
}
