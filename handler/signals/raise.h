/* Why a process has sent itself a fatal signal. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_SIGNALS_RAISE_H
#define FAULTLINE_HANDLER_SIGNALS_RAISE_H

#include "handler/signals/fault.h"

/* abort() ends the process even if a handler returns; raise(SIGABRT) does not. */
bool raise_is_from_abort(const struct fault *fault);

/* A wrapper such as timeout(1) ends as its child did: it waits, makes sure of the default action,
 * and raises the child's signal. That is the same crash, and the child has reported it. */
bool raise_repeats_a_child(const struct fault *fault);

#endif
