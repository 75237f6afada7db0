#include "unwinder/walk.h"

#include "base/clock.h"
#include "base/macros.h"
#include "unwinder/methods/cached.h"
#include "unwinder/methods/cfi.h"
#include "unwinder/methods/code_analysis.h"
#include "unwinder/methods/epilogue.h"
#include "unwinder/methods/recursion.h"
#include "unwinder/methods/return_stack.h"
#include "unwinder/methods/troll.h"

#include <string.h>

enum {
    DEPTH_LIMIT = 1 << 24,
    STACK_SWITCH_LIMIT = 64,
    CLOCK_INTERVAL = 256, /* CFI steps between checks of the deadline */
    BUDGET_LIMIT = 1 << 20,
    BUDGET_PER_STEP = 1 << 12,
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
    memset(cursor->checked_calls, 0, sizeof cursor->checked_calls);
    memset(cursor->repeated, 0, sizeof cursor->repeated);
    return walk_restart(cursor, registers);
}

bool walk_restart(struct walk_cursor *cursor, const struct registers *registers)
{
    const struct cpu *cpu = cursor->target->cpu;
    cursor->frame = (struct walk_frame){*registers, TRUST_CONTEXT, FRAME_EXACT_PC};
    cursor->depth = cursor->stack_switches = 0;
    cursor->stop_reason = STOP_NOT_WALKED;
    cursor->overwritten = (struct overwritten_return){0};
    cursor->return_ring = NULL;
    cursor->cache = NULL;
    cursor->needs_cfi = false;
    cursor->used_cache = false;
    cursor->module_id = 0;
    cursor->return_age = -1;
    cursor->budget = BUDGET_LIMIT;
    if (!cpu || !cpu->rules)
        return stop(cursor, STOP_UNKNOWN_CPU);
    if (!registers_has(registers, cpu->pc))
        return stop(cursor, STOP_NO_REGISTERS);
    cursor->frame.registers.value[cpu->pc] |= cpu_current_mode(cpu, registers);
    step_mark_trampoline(cursor->target, &cursor->frame);
    return true;
}

static bool is_past_deadline(const struct walk_cursor *cursor)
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

/* A coroutine's first function returns to an address that no call precedes. What tells this from
 * an overwritten return address is that the code there never returns. */
static bool accept_coroutine_start(struct step *step)
{
    if (!step->has_bad_caller || !step_moves_outward(step, &step->bad_caller) ||
        !epilogue_never_returns(step->cursor, step_pc(step, &step->bad_caller)))
        return false;
    step->caller = step->bad_caller;
    step->caller.flags |= FRAME_PLANTED;
    return true;
}

static enum step_result step_without_cfi(struct step *step)
{
    if (step->cursor->needs_cfi)
        return accept_coroutine_start(step) ? STEP_CALLER : STEP_NONE;
    enum step_result result = code_analysis_step(step);
    if (result == STEP_NONE && accept_coroutine_start(step))
        return STEP_CALLER;
    if (result == STEP_OUTERMOST ||
        (result == STEP_CALLER && step->caller.trust != TRUST_TROLL_LIKELY))
        return result;

    struct walk_frame likely = step->caller;
    enum step_result trolled = troll_step(step);
    if (result == STEP_NONE || (trolled == STEP_CALLER && step->caller.trust == TRUST_TROLL_VALID))
        return trolled;
    step->caller = likely;
    return STEP_CALLER;
}

static enum step_result find_caller(struct step *step)
{
    if (step->target->cpu->rules->step_register_stack)
        return step_by_register_stack(step);
    enum step_result result = cfi_step(step);
    bool was_never_called = step->callee->flags & (FRAME_TRAMPOLINE | FRAME_PLANTED);
    if (was_never_called && (result != STEP_CALLER || !(step->caller.flags & FRAME_EXACT_PC)))
        return STEP_OUTERMOST;
    bool has_ring = step->cursor->return_ring != NULL;
    if (has_ring && result != STEP_OUTERMOST && return_stack_step(step, result == STEP_CALLER))
        return STEP_CALLER;
    if (result != STEP_NONE)
        return result;
    result = step_without_cfi(step);
    if (has_ring && result != STEP_OUTERMOST && return_stack_resume(step, result == STEP_CALLER))
        return STEP_CALLER;
    return result;
}

static enum stop_reason find_stop_reason(const struct step *step)
{
    uint64_t word;
    if (step->cursor->budget <= 0)
        return STOP_LIMIT;
    bool is_cut_off = !walk_read_word(step->target, step_sp(step, step->callee), &word) ||
                      (step->has_bad_caller &&
                       !registers_has(&step->bad_caller.registers, step->target->cpu->pc));
    return is_cut_off ? STOP_UNREADABLE : STOP_LOST;
}

static bool step_by_methods(struct walk_cursor *cursor)
{
    struct step step;
    step_begin(&step, cursor, &cursor->frame);
    enum step_result result = find_caller(&step);
    if (cursor->cache)
        cached_add(&step, result);
    if (result != STEP_CALLER)
        return stop(cursor, result == STEP_OUTERMOST ? STOP_END_OF_STACK : find_stop_reason(&step));

    /* Only a signal frame can move sp down, so counting those is enough to stop a loop. */
    if (step.caller.flags & FRAME_EXACT_PC)
        cursor->stack_switches += step_sp(&step, &step.caller) <= step_sp(&step, step.callee);
    step_mark_trampoline(cursor->target, &step.caller);
    if (step.caller.trust != TRUST_CFI || cursor->target->cpu->rules->step_exception_table)
        recursion_add(&step);
    cursor->frame = step.caller;
    cursor->depth++;
    return true;
}

bool walk_step(struct walk_cursor *cursor)
{
    if (cursor->stop_reason != STOP_NOT_WALKED)
        return false;
    if (!registers_has(&cursor->frame.registers, cursor->target->cpu->sp))
        return stop(cursor, STOP_LOST);
    if (cursor->depth % CLOCK_INTERVAL != 0 && recursion_step(cursor)) {
        cursor->depth++;
        return true;
    }
    bool was_slow = cursor->frame.trust != TRUST_CFI;
    if (cursor->depth == DEPTH_LIMIT || cursor->stack_switches == STACK_SWITCH_LIMIT ||
        ((was_slow || cursor->depth % CLOCK_INTERVAL == 0) && is_past_deadline(cursor)))
        return stop(cursor, STOP_LIMIT);
    cursor->budget = MIN(cursor->budget + BUDGET_PER_STEP, BUDGET_LIMIT);

    enum step_result result = cursor->cache ? cached_step(cursor) : STEP_NONE;
    if (result == STEP_NONE)
        return step_by_methods(cursor);
    if (result == STEP_OUTERMOST)
        return stop(cursor, STOP_END_OF_STACK);
    cursor->used_cache = true;
    cursor->depth++;
    return true;
}
