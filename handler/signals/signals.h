/* Owning the fatal signals, and dying by one. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_SIGNALS_SIGNALS_H
#define FAULTLINE_HANDLER_SIGNALS_SIGNALS_H

#include "base/error.h"
#include "handler/signals/fault.h"

enum { FATAL_SIGNAL_COUNT = 7 };
extern const int fatal_signals[FATAL_SIGNAL_COUNT];

/* Installs crash_on_signal() for all of them, or for none. */
bool signals_install(struct faultline_error *error);

/* A handler installed since may be chaining to ours, so a signal that it has taken stays its. */
void signals_uninstall(void);

/* For the length of a report, faults must come to us even where a later handler has taken over. */
void signals_seize(struct sigaction displaced[FATAL_SIGNAL_COUNT]);
void signals_hand_back(const struct sigaction displaced[FATAL_SIGNAL_COUNT]);

/* Whether an action that the application is setting should be `ours` instead. That is so when it
 * restores ours through signal(), which loses the flags, and when a handler of its own gives way to
 * the default, as Node's does just before it raises the signal again. */
bool signals_amend(int number, const struct sigaction *wanted, struct sigaction *ours);

/* Whether a handler in this thread has given way to the default for the signal. */
bool signals_was_given_up(int number);

/* Finds that our handler was entered without its arguments, because something has reinstalled it
 * without SA_SIGINFO, and arranges for the signal to come again with them. */
bool signals_redeliver_if_stripped(int number);

/* What the signal would do without us. */
struct sigaction *signals_earlier_action(int number);

void signals_restore_default(int number);

/* Has the fault end the process, as a rule just after the handler returns: a core dump then shows
 * the fault's own context. */
void signals_die(const struct fault *fault);

#endif
