#include "unwinder/methods/code_analysis.h"

#include "unwinder/methods/epilogue.h"
#include "unwinder/methods/frame_pointer.h"
#include "unwinder/methods/prologue.h"

/* After a call to an address that cannot be executed, the callee has no frame yet. */
static enum step_result step_from_bad_pc(struct step *step)
{
    const struct cpu *cpu = step->target->cpu;
    const struct registers *callee = &step->callee->registers;
    struct registers *caller = &step->caller.registers;
    uint64_t sp = callee->value[cpu->sp];
    step_inherit(step, &step->caller);
    if (cpu->rules->link_register == REGISTER_NONE) {
        step->caller.trust = TRUST_TROLL_VALID;
        walk_load_register(step->target, sp, caller, cpu->pc);
        sp += cpu->word_size;
    } else if (registers_has(callee, cpu->rules->link_register)) {
        step->caller.trust = TRUST_FRAME_POINTER;
        registers_set(caller, cpu->pc, callee->value[cpu->rules->link_register]);
    }
    registers_set(caller, cpu->sp, sp);
    if (step_is_plausible(step, &step->caller) &&
        prologue_check_caller(step, &step->caller) != VERDICT_INVALID)
        return STEP_CALLER;
    /* The bad pc then came from a return, not from a call. */
    step_set_bad_caller(step, step->callee);
    return STEP_NONE;
}

/* A symbol may also name a function's cold part, which is entered with a frame already made. */
static bool step_from_start(struct step *step)
{
    struct range function;
    struct walk_frame caller;
    if (!step_find_function(step, &function) ||
        prologue_find_caller(step, function.start, &caller) != VERDICT_VALID)
        return false;
    enum verdict verdict = prologue_check_caller(step, &caller);
    if (verdict == VERDICT_INVALID ||
        (verdict == VERDICT_LIKELY && !step_is_aligned(step, &caller)))
        return false;
    step->caller = caller;
    step->caller.trust = TRUST_TROLL_VALID;
    return true;
}

/* Raises the trust of a caller that the link register or the frame pointer confirms. */
static void confirm_caller(struct step *step)
{
    const struct registers *callee = &step->callee->registers;
    unsigned link = step->target->cpu->rules->link_register;
    uint64_t pc = step_pc(step, &step->caller);
    struct walk_frame other;
    if ((registers_has(callee, link) && callee->value[link] == pc) ||
        (frame_pointer_step(step, &other) == STEP_CALLER && step_pc(step, &other) == pc))
        step->caller.trust = TRUST_FRAME_POINTER;
}

enum step_result code_analysis_step(struct step *step)
{
    uint64_t pc = step_pc(step, step->callee);
    if (!(step->callee->flags & FRAME_EXACT_PC)) {
        if (code_returns_to_entry(step->target, pc))
            return STEP_OUTERMOST;
    } else if (walk_classify(step->target, pc) == CODE_NONE) {
        return step_from_bad_pc(step);
    }

    enum step_result result = epilogue_step(step);
    bool is_likely = result == STEP_CALLER && step->caller.trust == TRUST_TROLL_LIKELY;
    if ((result == STEP_NONE || is_likely) && step_from_start(step))
        result = STEP_CALLER;
    if (result == STEP_CALLER && step->caller.trust == TRUST_TROLL_VALID)
        confirm_caller(step);
    return result;
}
