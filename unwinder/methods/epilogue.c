#include "unwinder/methods/epilogue.h"

#include "base/macros.h"
#include "unwinder/methods/prologue.h"
#include "unwinder/methods/simulator.h"

enum { EXIT_MEMORY = 8, BUDGET_AFTER_FIRST_EXIT = 2048 };

enum grade {
    GRADE_NONE,
    GRADE_DISPUTED,     /* the call site seems not to lead here */
    GRADE_MAYBE_SWITCH, /* an indirect jump that may be a tail call or a switch */
    GRADE_UNCONFIRMED,  /* it calls a function that could not be followed to here */
    GRADE_SURE,
};

struct search {
    struct step *step;
    uint64_t tried[EXIT_MEMORY]; /* the caller's sp for each exit already checked */
    size_t tried_count;
    enum grade grade; /* of step->caller */
};

static void begin_at_pc(struct simulator *simulator, const struct step *step)
{
    struct range function;
    simulator_begin(simulator, step->cursor, step_pc(step, step->callee), &step->callee->registers);
    if (step_find_function(step, &function))
        simulator->barrier = function.end;
    if (!(step->callee->flags & FRAME_EXACT_PC))
        simulator_note_call(simulator);
}

static bool is_new_exit(struct search *search, uint64_t key)
{
    for (size_t i = 0; i < search->tried_count && i < EXIT_MEMORY; i++)
        if (search->tried[i] == key)
            return false;
    search->tried[search->tried_count++ % EXIT_MEMORY] = key;
    return true;
}

/* A path can be impossible: it may run past a call that never returns. Such a path mostly leaves sp
 * misaligned, so a misaligned exit needs proof from the call site. */
static enum grade grade_exit(struct step *step, struct walk_frame *caller, bool is_return,
                             bool is_leaf)
{
    bool is_aligned = step_is_aligned(step, caller);
    if (!step_is_plausible(step, caller)) {
        if (is_return && is_aligned)
            step_set_bad_caller(step, caller);
        return GRADE_NONE;
    }
    enum verdict verdict = prologue_check_caller(step, caller);
    if (verdict == VERDICT_VALID)
        return GRADE_SURE;
    if (verdict == VERDICT_INVALID)
        return is_return && is_aligned ? GRADE_DISPUTED : GRADE_NONE;
    if (!is_aligned && !(is_return && is_leaf))
        return GRADE_NONE;
    /* A link register still holds the return address of the function's own latest call. */
    if (!is_return && step_sp(step, caller) == step_sp(step, step->callee))
        return code_call_before(step->target, step_pc(step, caller)).indirect ? GRADE_MAYBE_SWITCH
                                                                              : GRADE_DISPUTED;
    return is_leaf || code_call_before(step->target, step_pc(step, caller)).indirect
               ? GRADE_SURE
               : GRADE_UNCONFIRMED;
}

static void consider_exit(struct search *search, struct simulator *simulator)
{
    struct step *step = search->step;
    bool is_return = simulator->instruction.flow == FLOW_RETURN;
    struct walk_frame caller = {.trust = TRUST_TROLL_VALID};
    const struct cpu *cpu = step->target->cpu;
    /* An interrupted function's link register may be stale, so it does not show a tail call. */
    if (!is_return && cpu->rules->link_register != REGISTER_NONE &&
        simulator->value[cpu->sp] == step_sp(step, step->callee))
        simulator_doubt_tail_call(simulator);
    if (!simulator_take_exit(simulator, &caller.registers) ||
        !is_new_exit(search, step_sp(step, &caller) + is_return))
        return;
    enum grade grade = grade_exit(step, &caller, is_return, simulator->path.call_phase == 0);
    if (grade <= search->grade)
        return;
    search->grade = grade;
    step->caller = caller;
    if (grade == GRADE_DISPUTED)
        step->caller.trust = TRUST_TROLL_LIKELY;
    else if (grade != GRADE_MAYBE_SWITCH)
        simulator->budget = MIN(simulator->budget, BUDGET_AFTER_FIRST_EXIT);
}

enum step_result epilogue_step(struct step *step)
{
    struct search search = {.step = step};
    struct simulator simulator;
    begin_at_pc(&simulator, step);
    bool is_straight = !(step->callee->flags & FRAME_EXACT_PC);
    while (search.grade != GRADE_SURE && simulator_next(&simulator)) {
        if (simulator.instruction.flow == FLOW_HALT && is_straight)
            return STEP_OUTERMOST;
        is_straight &= simulator.instruction.flow == FLOW_NEXT;
        if (simulator_is_at_exit(&simulator))
            consider_exit(&search, &simulator);
    }
    return search.grade != GRADE_NONE ? STEP_CALLER : STEP_NONE;
}

bool epilogue_never_returns(struct walk_cursor *cursor, uint64_t pc)
{
    enum { STUB_BUDGET = 512 };
    const struct walk_target *target = cursor->target;
    struct range function;
    if (!target->accessors->find_function ||
        !target->accessors->find_function(target->context, pc, &function))
        return false;
    struct simulator simulator;
    simulator_begin(&simulator, cursor, pc, &(struct registers){0});
    simulator.barrier = function.end | (pc & target->cpu->mode_bit);
    simulator.budget = STUB_BUDGET;
    bool has_code = false;
    while (simulator_next(&simulator)) {
        has_code = true;
        if (!range_contains(function, simulator.path.pc))
            simulator.instruction.flow = FLOW_TRAP;
        else if (simulator.instruction.flow == FLOW_RETURN)
            return false;
    }
    return has_code && !simulator.incomplete;
}
