/* What the walker's methods share. */
#ifndef FAULTLINE_UNWINDER_METHODS_STEP_H
#define FAULTLINE_UNWINDER_METHODS_STEP_H

#include "unwinder/cursor.h"
#include "unwinder/methods/code.h"

/* One attempt at finding a frame's caller. */
struct step {
    struct walk_cursor *cursor;
    const struct walk_target *target;
    const struct walk_frame *callee;
    struct walk_frame caller;
    /* Set when a method knew where the return address should be, but the value there was not a
     * plausible one. `bad_caller` then holds the frame that the method computed. */
    bool has_bad_caller;
    struct walk_frame bad_caller;
};

enum verdict { VERDICT_INVALID, VERDICT_LIKELY, VERDICT_VALID };

void step_begin(struct step *step, struct walk_cursor *cursor, const struct walk_frame *callee);

/* Makes *caller a frame that knows only the callee's preserved registers. */
void step_inherit(const struct step *step, struct walk_frame *caller);

/* Whether a caller has a pc and an sp, and the sp is not below the callee's. Strips the pc. */
bool step_moves_outward(const struct step *step, struct walk_frame *caller);

/* Whether the caller moves outward, and its pc follows a call or starts a signal trampoline. */
bool step_is_plausible(const struct step *step, struct walk_frame *caller);

bool step_is_aligned(const struct step *step, const struct walk_frame *caller);

/* Sets step->bad_caller, unless it is set already. */
void step_set_bad_caller(struct step *step, const struct walk_frame *caller);

/* The function that holds the callee's pc, if the target knows it. Both ends have that pc's mode
 * bit. */
bool step_find_function(const struct step *step, struct range *function);

/* Whether the frame is in a signal trampoline. If so, sets *interrupted to the frame that the
 * signal interrupted. */
bool step_through_signal(const struct walk_target *target, const struct walk_frame *frame,
                         struct walk_frame *interrupted);

/* Sets FRAME_TRAMPOLINE if it applies. */
void step_mark_trampoline(const struct walk_target *target, struct walk_frame *frame);

static inline uint64_t step_pc(const struct step *step, const struct walk_frame *frame)
{
    return frame->registers.value[step->target->cpu->pc];
}

static inline uint64_t step_sp(const struct step *step, const struct walk_frame *frame)
{
    return frame->registers.value[step->target->cpu->sp];
}

/* As frame_lookup_address(), for the callee. */
static inline uint64_t step_lookup_address(const struct step *step)
{
    struct frame frame = walk_frame_describe(step->target->cpu, step->callee);
    return frame_lookup_address(&frame);
}

#endif
