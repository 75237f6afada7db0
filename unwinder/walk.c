#include "unwinder/walk.h"

#include "base/clock.h"
#include "base/macros.h"
#include "unwinder/methods/deduce.h"
#include "unwinder/methods/epilogue.h"
#include "unwinder/methods/return_stack.h"
#include "unwinder/methods/troll.h"

#include <string.h>

enum {
    DEPTH_LIMIT = 1 << 24,
    STACK_SWITCH_LIMIT = 64,
    CLOCK_INTERVAL = 256, /* steps by CFI between looks at the deadline */
    FUEL_LIMIT = 1 << 20,
    FUEL_PER_STEP = 1 << 12,
};

static bool stop(struct walk_cursor *cursor, enum stop_reason reason)
{
    cursor->stop_reason = reason;
    return false;
}

bool walk_begin(struct walk_cursor *cursor, const struct walk_target *target,
                const struct registers *registers)
{
    cursor->target = target;
    memset(cursor->sound_links, 0, sizeof cursor->sound_links);
    return walk_restart(cursor, registers);
}

static void mark_trampoline(struct walk_cursor *cursor)
{
    struct walk_frame interrupted;
    if (registers_has(&cursor->frame.registers, cursor->target->cpu->sp) &&
        step_through_signal(cursor->target, &cursor->frame, &interrupted))
        cursor->frame.flags |= FRAME_TRAMPOLINE;
}

bool walk_restart(struct walk_cursor *cursor, const struct registers *registers)
{
    const struct cpu *cpu = cursor->target->cpu;
    cursor->frame = (struct walk_frame){*registers, TRUST_CONTEXT, FRAME_EXACT_PC};
    cursor->depth = cursor->stack_switches = 0;
    cursor->stop_reason = STOP_NOT_WALKED;
    cursor->overwritten = (struct overwritten_return){0};
    cursor->return_ring = NULL;
    cursor->return_age = -1;
    cursor->fuel = FUEL_LIMIT;
    if (!cpu || !cpu->rules)
        return stop(cursor, STOP_UNKNOWN_CPU);
    if (!registers_has(registers, cpu->pc))
        return stop(cursor, STOP_NO_REGISTERS);
    mark_trampoline(cursor);
    return true;
}

static bool is_late(const struct walk_cursor *cursor)
{
    uint64_t deadline = cursor->target->deadline;
    return deadline != 0 && clock_read(CLOCK_MONOTONIC) > deadline;
}

static enum step_result step_by_register_stack(struct step *step)
{
    step_inherit(step, &step->caller);
    step->caller.trust = TRUST_REGISTER_STACK;
    return step->target->cpu->rules->step_register_stack(step->target, step->callee, &step->caller);
}

/* A coroutine's first function returns to an address that no call precedes, in code that never
 * returns. An overwritten return address that leads into an ordinary function is not taken for
 * that. */
static bool accept_planted_return(struct step *step)
{
    if (!step->is_broken || !step_moves_outward(step, &step->broken) ||
        !epilogue_is_absent(step->cursor, step_pc(step, &step->broken)))
        return false;
    step->caller = step->broken;
    step->caller.flags |= FRAME_PLANTED;
    return true;
}

static enum step_result step_without_tables(struct step *step)
{
    enum step_result result = deduce_from_code(step);
    if (result == STEP_NONE && accept_planted_return(step))
        return STEP_CALLER;
    if (result == STEP_OUTERMOST ||
        (result == STEP_CALLER && step->caller.trust != TRUST_TROLL_LIKELY))
        return result;

    struct walk_frame doubtful = step->caller;
    enum step_result trolled = troll_step(step);
    if (result == STEP_NONE || (trolled == STEP_CALLER && step->caller.trust == TRUST_TROLL_VALID))
        return trolled;
    step->caller = doubtful;
    return STEP_CALLER;
}

static enum step_result find_caller(struct step *step)
{
    if (step->target->cpu->rules->step_register_stack)
        return step_by_register_stack(step);
    enum step_result result = deduce_from_tables(step);
    bool was_never_called = step->callee->flags & (FRAME_TRAMPOLINE | FRAME_PLANTED);
    if (was_never_called && (result != STEP_CALLER || !(step->caller.flags & FRAME_EXACT_PC)))
        return STEP_OUTERMOST;
    bool has_ring = step->cursor->return_ring != NULL;
    if (has_ring && result != STEP_OUTERMOST && return_stack_step(step, result == STEP_CALLER))
        return STEP_CALLER;
    if (result != STEP_NONE)
        return result;
    result = step_without_tables(step);
    if (has_ring && result != STEP_OUTERMOST && return_stack_resume(step, result == STEP_CALLER))
        return STEP_CALLER;
    return result;
}

static enum stop_reason explain_loss(const struct step *step)
{
    uint64_t word;
    if (step->cursor->fuel <= 0)
        return STOP_LIMIT;
    bool is_cut_off =
        !walk_read_word(step->target, step_sp(step, step->callee), &word) ||
        (step->is_broken && !registers_has(&step->broken.registers, step->target->cpu->pc));
    return is_cut_off ? STOP_UNREADABLE : STOP_LOST;
}

bool walk_step(struct walk_cursor *cursor)
{
    if (cursor->stop_reason != STOP_NOT_WALKED)
        return false;
    if (!registers_has(&cursor->frame.registers, cursor->target->cpu->sp))
        return stop(cursor, STOP_LOST);
    bool was_slow = cursor->frame.trust != TRUST_CFI;
    if (cursor->depth == DEPTH_LIMIT || cursor->stack_switches == STACK_SWITCH_LIMIT ||
        ((was_slow || cursor->depth % CLOCK_INTERVAL == 0) && is_late(cursor)))
        return stop(cursor, STOP_LIMIT);
    cursor->fuel = MIN(cursor->fuel + FUEL_PER_STEP, FUEL_LIMIT);

    struct step step;
    step_begin(&step, cursor, &cursor->frame);
    enum step_result result = find_caller(&step);
    if (result != STEP_CALLER)
        return stop(cursor, result == STEP_OUTERMOST ? STOP_END_OF_STACK : explain_loss(&step));

    /* Only by leaving a signal frame can a walk go backward, and so go round in circles. */
    if (step.caller.flags & FRAME_EXACT_PC)
        cursor->stack_switches += step_sp(&step, &step.caller) <= step_sp(&step, step.callee);
    cursor->frame = step.caller;
    cursor->depth++;
    mark_trampoline(cursor);
    return true;
}
