#include "unwinder/methods/frame_pointer.h"

enum step_result frame_pointer_step(const struct step *step, struct walk_frame *caller)
{
    const struct cpu_rules *rules = step->target->cpu->rules;
    if (!rules->step_frame_pointer)
        return STEP_NONE;
    step_inherit(step, caller);
    /* Nothing says which other registers the callee has saved. */
    caller->registers.known = 0;
    caller->trust = TRUST_FRAME_POINTER;
    enum step_result result = rules->step_frame_pointer(step->target, step->callee, caller);
    return result == STEP_CALLER && !step_is_plausible(step, caller) ? STEP_NONE : result;
}
