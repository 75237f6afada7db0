/* Trolling: searching the stack for the return address, and validating each candidate. */
#ifndef FAULTLINE_UNWINDER_METHODS_TROLL_H
#define FAULTLINE_UNWINDER_METHODS_TROLL_H

#include "unwinder/methods/step.h"

/* Sets step->caller. If the callee's return address was overwritten, it gives the nearest frame
 * from which the rest of the stack can be walked. */
enum step_result troll_step(struct step *step);

#endif
