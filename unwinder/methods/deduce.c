#include "unwinder/methods/deduce.h"

#include "base/macros.h"
#include "unwinder/methods/epilogue.h"
#include "unwinder/methods/prologue.h"

/* Hand-written CFI can be wrong and still land on a stale return address. */
static void cross_check(struct step *step)
{
    struct walk_frame by_cfi = step->caller;
    struct step second;
    step_begin(&second, step->cursor, step->callee);
    if (epilogue_step(&second) == STEP_CALLER && second.caller.trust == TRUST_TROLL_VALID &&
        step_sp(step, &second.caller) != step_sp(step, &by_cfi) &&
        prologue_judge(step, &by_cfi) == VERDICT_INVALID)
        step->caller = second.caller;
}

static uint64_t hash_link(const struct step *step, uint64_t caller_pc)
{
    return step_pc(step, step->callee) * UINT64_C(0x9e3779b97f4a7c15) + caller_pc;
}

static uint64_t *sound_slot(const struct step *step, uint64_t link)
{
    return &step->cursor->sound_links[(link >> 40) % COUNT(step->cursor->sound_links)];
}

/* A function that plainly returns to a caller is not the outermost, whatever its CFI says. */
static enum step_result check_end(struct step *step)
{
    uint64_t link = hash_link(step, 0), *sound = sound_slot(step, link);
    if (*sound != link && epilogue_step(step) == STEP_CALLER &&
        step->caller.trust == TRUST_TROLL_VALID)
        return STEP_CALLER;
    *sound = link;
    return STEP_OUTERMOST;
}

static bool check_cfi(struct step *step)
{
    struct walk_frame *caller = &step->caller;
    if (!step_moves_outward(step, caller))
        return false;
    uint64_t link = hash_link(step, step_pc(step, caller)), *sound = sound_slot(step, link);
    if (*sound == link && link != 0)
        return true;
    if (!step_is_plausible(step, caller))
        return false;
    if (!prologue_is_evident(step, caller))
        cross_check(step);
    if (caller->trust == TRUST_CFI)
        *sound = link;
    return true;
}

static enum step_result step_by_cfi(struct step *step)
{
    const struct walk_target *target = step->target;
    if (!target->accessors->step_cfi)
        return STEP_NONE;
    step_inherit(step, &step->caller);
    step->caller.trust = TRUST_CFI;
    enum step_result result = target->accessors->step_cfi(
        target->context, step_lookup_address(step), step->callee, &step->caller);
    if (result != STEP_CALLER)
        return result == STEP_OUTERMOST ? check_end(step) : result;

    const struct registers *registers = &step->caller.registers;
    bool is_sound =
        step->caller.flags & FRAME_EXACT_PC
            ? registers_has(registers, target->cpu->pc) && registers_has(registers, target->cpu->sp)
            : check_cfi(step);
    if (is_sound)
        return STEP_CALLER;
    /* Some start-up code leaves a zero for the return address, and marks the end otherwise. */
    struct walk_frame chained;
    if (registers_has(registers, target->cpu->pc) && step_pc(step, &step->caller) == 0 &&
        deduce_from_frame_pointer(step, &chained) == STEP_OUTERMOST)
        return STEP_OUTERMOST;
    step_note_broken(step, &step->caller);
    return STEP_NONE;
}

enum step_result deduce_from_tables(struct step *step)
{
    if (step_through_signal(step->target, step->callee, &step->caller))
        return STEP_CALLER;
    return step_by_cfi(step);
}

enum step_result deduce_from_frame_pointer(const struct step *step, struct walk_frame *caller)
{
    const struct cpu_rules *rules = step->target->cpu->rules;
    if (!rules->step_frame_pointer)
        return STEP_NONE;
    step_inherit(step, caller);
    /* Nothing says which of the others the callee has saved. */
    caller->registers.known = 0;
    caller->trust = TRUST_FRAME_POINTER;
    enum step_result result = rules->step_frame_pointer(step->target, step->callee, caller);
    return result == STEP_CALLER && !step_is_plausible(step, caller) ? STEP_NONE : result;
}

/* Where no instruction could run, the call has left its return address and nothing more. */
static enum step_result step_from_nowhere(struct step *step)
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
        prologue_judge(step, &step->caller) != VERDICT_INVALID)
        return STEP_CALLER;
    /* It was a return, then, that went astray. */
    step_note_broken(step, step->callee);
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
    enum verdict verdict = prologue_judge(step, &caller);
    if (verdict == VERDICT_INVALID ||
        (verdict == VERDICT_LIKELY && !step_is_aligned(step, &caller)))
        return false;
    step->caller = caller;
    step->caller.trust = TRUST_TROLL_VALID;
    return true;
}

/* A caller that the code gives and the link register or the frame pointer confirms is no guess. */
static void seek_confirmation(struct step *step)
{
    const struct registers *callee = &step->callee->registers;
    unsigned link = step->target->cpu->rules->link_register;
    uint64_t pc = step_pc(step, &step->caller);
    struct walk_frame other;
    if ((registers_has(callee, link) && callee->value[link] == pc) ||
        (deduce_from_frame_pointer(step, &other) == STEP_CALLER && step_pc(step, &other) == pc))
        step->caller.trust = TRUST_FRAME_POINTER;
}

enum step_result deduce_from_code(struct step *step)
{
    uint64_t pc = step_pc(step, step->callee);
    if (!(step->callee->flags & FRAME_EXACT_PC)) {
        if (code_returns_to_entry(step->target, pc))
            return STEP_OUTERMOST;
    } else if (walk_classify(step->target, pc) == CODE_NONE) {
        return step_from_nowhere(step);
    }

    enum step_result result = epilogue_step(step);
    bool is_doubtful = result == STEP_CALLER && step->caller.trust == TRUST_TROLL_LIKELY;
    if ((result == STEP_NONE || is_doubtful) && step_from_start(step))
        result = STEP_CALLER;
    if (result == STEP_CALLER && step->caller.trust == TRUST_TROLL_VALID)
        seek_confirmation(step);
    return result;
}
