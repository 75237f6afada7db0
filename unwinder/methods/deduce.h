/* The methods that work out where the return address lies, as opposed to searching for it. */
#ifndef FAULTLINE_UNWINDER_METHODS_DEDUCE_H
#define FAULTLINE_UNWINDER_METHODS_DEDUCE_H

#include "unwinder/methods/step.h"

/* Each sets step->caller. */

/* Through a signal frame, or else by CFI, whose answer is checked. */
enum step_result deduce_from_tables(struct step *step);

/* From the callee's instructions. */
enum step_result deduce_from_code(struct step *step);

/* Gives what the frame record or the back chain says, if that is plausible. */
enum step_result deduce_from_frame_pointer(const struct step *step, struct walk_frame *caller);

#endif
