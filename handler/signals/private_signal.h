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

enum private_use { PRIVATE_TICK, PRIVATE_PARK, PRIVATE_REPORT, PRIVATE_USE_COUNT };
typedef void private_listener(int value, ucontext_t *context);

/* Has the listener called for each signal of this use. Ticks come from timers. */
void private_signal_listen(enum private_use use, private_listener *listener);

/* On failure errno says why. */
bool private_signal_send(enum private_use use, pid_t pid, pid_t tid, int value);

#endif
