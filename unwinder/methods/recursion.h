/* Repeating the steps of a recursion. Reading the code anew for each frame of an overflowed stack
 * would outlast the deadline on a small CPU, and the outer frames would be lost. */
#ifndef FAULTLINE_UNWINDER_METHODS_RECURSION_H
#define FAULTLINE_UNWINDER_METHODS_RECURSION_H

#include "unwinder/methods/step.h"

/* Remembers a step that has found a caller, if the stack is deep. */
void recursion_add(const struct step *step);

/* Moves cursor->frame to its caller if a remembered step's return address is in the same place. */
bool recursion_step(struct walk_cursor *cursor);

#endif
