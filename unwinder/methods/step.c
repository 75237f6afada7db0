#include "unwinder/methods/step.h"

void step_begin(struct step *step, struct walk_cursor *cursor, const struct walk_frame *callee)
{
    step->cursor = cursor;
    step->target = cursor->target;
    step->callee = callee;
    step->has_bad_caller = false;
}

void step_inherit(const struct step *step, struct walk_frame *caller)
{
    *caller = *step->callee;
    caller->registers.known &= step->target->cpu->rules->preserved;
    caller->flags = 0;
}

bool step_moves_outward(const struct step *step, struct walk_frame *caller)
{
    const struct cpu *cpu = step->target->cpu;
    struct registers *registers = &caller->registers;
    if (!registers_has(registers, cpu->pc) || !registers_has(registers, cpu->sp))
        return false;
    if (cpu->rules->strip_address)
        registers->value[cpu->pc] = cpu->rules->strip_address(registers->value[cpu->pc]);
    /* Only an interrupted function can have nothing at all on the stack. */
    uint64_t sp = step_sp(step, caller), callee_sp = step_sp(step, step->callee);
    return sp > callee_sp || (sp == callee_sp && (step->callee->flags & FRAME_EXACT_PC));
}

/* A stale word can point at a trampoline too. A real signal may interrupt a wild call or a stack
 * overflow, but then the other of pc and sp still makes sense. */
static bool is_signal_frame(const struct step *step, const struct walk_frame *frame)
{
    struct walk_frame interrupted;
    uint64_t word;
    return step_through_signal(step->target, frame, &interrupted) &&
           (walk_classify(step->target, step_pc(step, &interrupted)) != CODE_NONE ||
            walk_read_word(step->target, step_sp(step, &interrupted), &word));
}

bool step_is_plausible(const struct step *step, struct walk_frame *caller)
{
    if (!step_moves_outward(step, caller))
        return false;
    struct call_site site = code_call_before(step->target, step_pc(step, caller));
    return call_site_is_call(site) || site.unreadable || is_signal_frame(step, caller);
}

bool step_is_aligned(const struct step *step, const struct walk_frame *caller)
{
    unsigned alignment = step->target->cpu->rules->stack_alignment;
    return alignment == 0 || step_sp(step, caller) % alignment == 0;
}

void step_set_bad_caller(struct step *step, const struct walk_frame *caller)
{
    unsigned sp = step->target->cpu->sp;
    if (step->has_bad_caller || !registers_has(&caller->registers, sp) ||
        step_sp(step, caller) < step_sp(step, step->callee))
        return;
    step->has_bad_caller = true;
    step->bad_caller = *caller;
}

bool step_find_function(const struct step *step, struct range *function)
{
    const struct walk_target *target = step->target;
    if (!target->accessors->find_function ||
        !target->accessors->find_function(target->context, step_lookup_address(step), function))
        return false;
    uint64_t mode = step_pc(step, step->callee) & target->cpu->mode_bit;
    *function = (struct range){function->start | mode, function->end | mode};
    return true;
}

bool step_through_signal(const struct walk_target *target, const struct walk_frame *frame,
                         struct walk_frame *interrupted)
{
    const struct cpu *cpu = target->cpu;
    interrupted->registers = frame->registers;
    interrupted->registers.known &= cpu->rules->preserved;
    interrupted->trust = TRUST_CFI;
    interrupted->flags = FRAME_EXACT_PC;
    return cpu->rules->step_signal &&
           cpu->rules->step_signal(target, frame, interrupted) == STEP_CALLER;
}

void step_mark_trampoline(const struct walk_target *target, struct walk_frame *frame)
{
    struct walk_frame interrupted;
    if (registers_has(&frame->registers, target->cpu->sp) &&
        step_through_signal(target, frame, &interrupted))
        frame->flags |= FRAME_TRAMPOLINE;
}
