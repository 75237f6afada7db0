/* Stepping by the cursor's frame cache, and adding to it what the other methods find. */
#ifndef FAULTLINE_UNWINDER_METHODS_CACHED_H
#define FAULTLINE_UNWINDER_METHODS_CACHED_H

#include "unwinder/methods/step.h"

/* Moves cursor->frame to its caller if both are in the cache. Of its registers, only the pc, sp and
 * frame pointer are then known. */
enum step_result cached_step(struct walk_cursor *cursor);

/* Adds the callee of a step that the other methods have finished. */
void cached_add(const struct step *step, enum step_result result);

#endif
