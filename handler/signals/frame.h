/* Running a handler of the program's on the stack that it would have had without us. The kernel has
 * built its frame on an alternate stack, so the frame moves. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_SIGNALS_FRAME_H
#define FAULTLINE_HANDLER_SIGNALS_FRAME_H

#include "handler/signals/actions.h"
#include "handler/signals/fault.h"

/* Go's runtime asks the kernel directly for each thread's alternate stack, and adopts ours. Its
 * own stacks are too small for a signal. Show this each action that the program sets. */
void frame_watch_for_adoption(int number, const struct sigaction *action);

/* Whether the kernel has left the interrupted stack where it would not have without us. */
bool frame_is_misplaced(const struct fault *fault, const struct action *action);

/* Goes on in `function` on the interrupted stack, from where it returns straight to the kernel.
 * Signals must be blocked. This returns only if that stack has overflowed. */
typedef void frame_function(const struct fault *fault, const struct action *action);
void frame_move(const struct fault *fault, const struct action *action, frame_function *function);

#endif
