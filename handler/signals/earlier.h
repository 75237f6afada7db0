/* Giving a fault to the handler that was there before ours: runtimes repair their own.
 * Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_SIGNALS_EARLIER_H
#define FAULTLINE_HANDLER_SIGNALS_EARLIER_H

#include "handler/signals/fault.h"

/* Does what would have happened without us, and returns whether the program goes on. It does not
 * return if that handler exits or jumps away. */
bool earlier_handler_survives(struct fault *fault);

/* Whether this thread is inside such a handler, or has jumped out of one. */
bool earlier_is_running(void);

/* Whether the signal has a handler other than ours. */
bool earlier_handler_exists(int number);

/* Whether this is a fault that an earlier handler has just returned from, come straight back. */
bool earlier_is_retrying(const struct fault *fault);

/* If this signal came from within an earlier handler, as when Rust's aborts on an overflow: the
 * fault that it was given. Otherwise NULL. */
const struct fault *earlier_interrupted_fault(const struct fault *fault);

#endif
