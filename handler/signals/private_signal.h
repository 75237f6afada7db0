/* The signal with which the handler parks threads and enforces its deadlines. Async-signal-safe.
 *
 * It is one that the C library reserves, so an application can neither block it nor take it with
 * sigwait(). It is touched only once there is a report to make, and the C library's own use of it
 * is passed on. */
#ifndef FAULTLINE_HANDLER_SIGNALS_PRIVATE_SIGNAL_H
#define FAULTLINE_HANDLER_SIGNALS_PRIVATE_SIGNAL_H

#include <signal.h>
#include <stdbool.h>

enum { PRIVATE_SIGNAL = 33 };

void private_signal_install(void);

/* Has threads_on_signal() called in that thread, with `value`. On failure errno says why. */
bool private_signal_send(pid_t pid, pid_t tid, int value);

/* sigaddset() and sigdelset() refuse this signal. */
void private_signal_remove_from(sigset_t *set);

#endif
