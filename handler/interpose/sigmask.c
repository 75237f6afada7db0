/* Wraps the functions that set a thread's signal mask and alternate stack. */
#include "handler/interpose/libc.h"
#include "handler/signals/actions.h"
#include "handler/signals/mask.h"
#include "handler/threads/alternate_stack.h"
#include "handler/threads/thread_state.h"

#include <faultline/error.h>

#include <errno.h>

static int change_mask(int how, const sigset_t *set, sigset_t *old)
{
    const struct libc *next = libc();
    bool is_valid = !set || how == SIG_BLOCK || how == SIG_UNBLOCK || how == SIG_SETMASK;
    signal_set members = set ? signal_set_load(set) : 0;
    if (!is_valid || !mask_is_involved(members))
        return next->pthread_sigmask(how, set, old);
    signal_set before = mask_change(set ? how : SIG_BLOCK, members);
    if (old)
        signal_set_store(old, before);
    return 0;
}

FAULTLINE_API int pthread_sigmask(int how, const sigset_t *newmask, sigset_t *oldmask)
{
    return change_mask(how, newmask, oldmask);
}

FAULTLINE_API int sigprocmask(int how, const sigset_t *set, sigset_t *oset)
{
    int failure = change_mask(how, set, oset);
    if (failure)
        errno = failure;
    return failure ? -1 : 0;
}

/* The C library's versions of these two would let a signal in without our knowing. */
FAULTLINE_API int sigrelse(int sig)
{
    sigset_t set;
    sigemptyset(&set);
    return sigaddset(&set, sig) == 0 ? sigprocmask(SIG_UNBLOCK, &set, NULL) : -1;
}

/* NOLINTNEXTLINE(readability-redundant-declaration): musl does not declare it */
FAULTLINE_API int sigsetmask(int mask);
int sigsetmask(int mask)
{
    sigset_t set, before;
    sigemptyset(&set);
    signal_set_store(&set, (unsigned)mask);
    return sigprocmask(SIG_SETMASK, &set, &before) == 0 ? (int)signal_set_load(&before) : -1;
}

FAULTLINE_API int sigsuspend(const sigset_t *set)
{
    return mask_suspend(libc()->sigsuspend, set);
}

/* Our stack stands in for having none. */
FAULTLINE_API int sigaltstack(const stack_t *ss, stack_t *oss)
{
    void *ours = thread_state()->alternate_stack;
    bool disables = ss && ss->ss_flags & SS_DISABLE;
    if (libc()->sigaltstack(ss, oss) != 0)
        return -1;
    if (ours && oss && oss->ss_sp == ours && !(oss->ss_flags & SS_ONSTACK))
        *oss = (stack_t){.ss_flags = SS_DISABLE};
    if (ours && disables)
        alternate_stack_enable();
    return 0;
}
