/* Finding a caller by the frame pointer or, on PowerPC, the back chain. */
#ifndef FAULTLINE_UNWINDER_METHODS_FRAME_POINTER_H
#define FAULTLINE_UNWINDER_METHODS_FRAME_POINTER_H

#include "unwinder/methods/step.h"

/* Sets *caller, and fails unless it is plausible. */
enum step_result frame_pointer_step(const struct step *step, struct walk_frame *caller);

#endif
