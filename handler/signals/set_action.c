/* Stands in for sigaction() and signal(), so that a program that knows nothing of us does not lose
 * its crashes by restoring a signal's action. Only the shared libraries have it. */
#include "handler/signals/interpose.h"
#include "handler/signals/signals.h"

typedef int sigaction_function(int, const struct sigaction *, struct sigaction *);

static sigaction_function *next_sigaction(void)
{
    static void *_Atomic known;
    return interpose_next(&known, "sigaction");
}

static sighandler_t (*next_signal(void))(int, sighandler_t)
{
    static void *_Atomic known;
    return interpose_next(&known, "signal");
}

/* Both may be called from signal handlers, where dlsym() may not. */
__attribute__((constructor)) static void look_up_early(void)
{
    next_sigaction();
    next_signal();
}

FAULTLINE_API int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    struct sigaction ours;
    bool is_amended = act && signals_amend(sig, act, &ours);
    return next_sigaction()(sig, is_amended ? &ours : act, oact);
}

FAULTLINE_API sighandler_t signal(int sig, sighandler_t handler)
{
    struct sigaction ours, before;
    if (!signals_amend(sig, &(struct sigaction){.sa_handler = handler}, &ours))
        return next_signal()(sig, handler);
    return next_sigaction()(sig, &ours, &before) == 0 ? before.sa_handler : SIG_ERR;
}
