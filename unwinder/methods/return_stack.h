/* Walking by the return stack: the ring of calls that a thread keeps away from its stack. */
#ifndef FAULTLINE_UNWINDER_METHODS_RETURN_STACK_H
#define FAULTLINE_UNWINDER_METHODS_RETURN_STACK_H

#include "unwinder/methods/step.h"

/* `has_caller` says whether step->caller holds another method's answer. Both return true if they
 * have put a better one there. */

/* Uses the callee's own entry, if it has one, and notes an overwritten return address. */
bool return_stack_step(struct step *step, bool has_caller);

/* Continues from the next call in the ring. Use it when the stack gives no reliable caller. */
bool return_stack_resume(struct step *step, bool has_caller);

#endif
