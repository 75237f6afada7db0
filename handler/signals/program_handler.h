/* Calling a handler of the program's as the kernel would, and finding out whether the program goes
 * on. None of these returns if the handler exits or jumps away. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_SIGNALS_PROGRAM_HANDLER_H
#define FAULTLINE_HANDLER_SIGNALS_PROGRAM_HANDLER_H

#include "handler/signals/actions.h"
#include "handler/signals/fault.h"

/* Whether abort() lets a blocked SIGABRT reach a handler, as glibc's did until 2.41. Newer ones and
 * musl's restore the default action first, by a call that no wrapper sees. */
extern bool abort_unblocks_its_signal;

/* For a relay of a signal that is not fatal. */
void program_handler_call(const struct fault *fault, const struct action *action);

/* For a relay of a fatal signal. It fails if the handler has restored the default and left the
 * signal pending, or has returned into abort(). */
bool program_handler_survives(const struct fault *fault, const struct action *action);

/* For the action in front of which faultline_init() has put us. It also fails if the same fault
 * keeps coming back. */
bool earlier_action_survives(const struct fault *fault);

/* Whether this is a fault that an earlier handler has just returned from, come straight back. */
bool earlier_action_is_retrying(const struct fault *fault);

#endif
