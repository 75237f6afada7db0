/* The signal mask as the program knows it. Async-signal-safe.
 *
 * A fault whose signal is blocked kills the process without any handler. So where the program
 * blocks such a signal, the kernel's mask leaves it out and we hold it back ourselves.
 *
 * The kernel's mask also changes where we cannot see it: when a handler returns, and in
 * siglongjmp() and setcontext(). Those all go back to an earlier mask. So while we hold any signal,
 * the kernel's mask has a marker, a signal that Linux never sends, and each thread remembers what
 * its last few such masks stand for. */
#ifndef FAULTLINE_HANDLER_SIGNALS_MASK_H
#define FAULTLINE_HANDLER_SIGNALS_MASK_H

#include "handler/signals/fault.h"
#include "handler/signals/signal_set.h"

/* Whether a call of pthread_sigmask() with this set needs mask_change(). */
bool mask_is_involved(signal_set set);

/* What pthread_sigmask() does. `how` must be valid. Returns the program's mask before. */
signal_set mask_change(int how, signal_set set);

/* Takes over what is blocked in the kernel, as at the start of a program or a thread. */
void mask_adopt(void);

/* Gives the kernel back what we hold, once we no longer handle it. */
void mask_release(void);

/* For a call that passes the mask on, such as exec: puts the program's own in the kernel. It
 * changes no memory, so it suits the child of vfork(). Give the result to mask_resume(). */
struct mask_pause {
    bool is_needed;
    signal_set kernel;
};
struct mask_pause mask_pause(void);
void mask_resume(struct mask_pause pause);

/* Calls sigsuspend(), in which a signal that the program lets in is not one that we hold back. */
int mask_suspend(int (*suspend)(const sigset_t *), const sigset_t *set);

/* The kernel's mask at the moment of a signal. In sigsuspend() the context has another. */
signal_set mask_in_kernel_at(const struct fault *fault);

/* The program's mask at the moment of a signal. */
signal_set mask_at(const ucontext_t *context);

/* Whether the signal has come only because we keep it unblocked. */
bool mask_holds(const struct fault *fault);

/* For such a signal, if it was sent: makes it pending again, and blocks it in the kernel too. */
void mask_keep_pending(const struct fault *fault);

#endif
