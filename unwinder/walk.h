/* Walking a stack: a caller-owned cursor over accessors. Nothing here allocates or dereferences an
 * address of the target, so it is as async-signal-safe as the accessors are. */
#ifndef FAULTLINE_UNWINDER_WALK_H
#define FAULTLINE_UNWINDER_WALK_H

#include "unwinder/cursor.h"

/* Puts the cursor on the innermost frame. Returns false, with a stop reason, if there is none. */
bool walk_begin(struct walk_cursor *cursor, const struct walk_target *target,
                const struct registers *registers);

/* Like walk_begin(), for another thread of the same target. Checks that have passed are not
 * repeated. The cursor may also be a zeroed one with only its target set. */
bool walk_restart(struct walk_cursor *cursor, const struct registers *registers);

/* Moves the cursor to the calling frame.
 *
 * Returns false if there is none; cursor->stop_reason tells an ended stack from a lost one. */
bool walk_step(struct walk_cursor *cursor);

/* Walks to the end of the stack and stores the frames in `buffer`. If there are too many, it keeps
 * both ends. It may be called even if walk_begin() has failed. */
void walk_collect(struct walk_cursor *cursor, struct frame buffer[STACK_FRAME_LIMIT],
                  struct stack *stack);

#endif
