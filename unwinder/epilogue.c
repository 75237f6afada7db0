#include "unwinder/epilogue.h"

#include "unwinder/prologue.h"
#include "unwinder/trace.h"

enum { EXIT_MEMORY = 8 };

struct search {
    struct step *step;
    uint64_t tried[EXIT_MEMORY]; /* the callers' sp of exits that have been judged */
    size_t tried_count;
    bool has_doubtful; /* step->caller holds a caller to use if no better one turns up */
};

static void begin_at_pc(struct trace *trace, const struct step *step)
{
    struct range function;
    trace_begin(trace, step->cursor, step_pc(step, step->callee), &step->callee->registers);
    if (step_find_function(step, &function))
        trace->barrier = function.end;
    if (!(step->callee->flags & FRAME_EXACT_PC))
        trace_note_call(trace);
}

static bool is_new_exit(struct search *search, uint64_t key)
{
    for (size_t i = 0; i < search->tried_count && i < EXIT_MEMORY; i++)
        if (search->tried[i] == key)
            return false;
    search->tried[search->tried_count++ % EXIT_MEMORY] = key;
    return true;
}

/* A path can be false: it may run past a call that never returns, or take a switch for a tail call.
 * Such a path mostly leaves sp misaligned, so a misaligned exit needs proof from the call site. */
static bool accept_exit(struct search *search, struct trace *trace)
{
    struct step *step = search->step;
    bool is_return = trace->instruction.flow == FLOW_RETURN;
    struct walk_frame caller = {.trust = TRUST_TROLL_VALID};
    if (!trace_take_exit(trace, &caller.registers) ||
        !is_new_exit(search, step_sp(step, &caller) + is_return))
        return false;

    bool is_aligned = step_is_aligned(step, &caller);
    if (!step_is_plausible(step, &caller)) {
        if (is_return && is_aligned)
            step_note_broken(step, &caller);
        return false;
    }
    enum verdict verdict = prologue_judge(step, &caller);
    bool is_leaf_return = is_return && trace->path.call_phase == 0;
    if (verdict == VERDICT_VALID || (verdict == VERDICT_LIKELY && (is_aligned || is_leaf_return))) {
        step->caller = caller;
        return true;
    }
    if (is_return && is_aligned && !search->has_doubtful) {
        search->has_doubtful = true;
        step->caller = caller;
        step->caller.trust = TRUST_TROLL_LIKELY;
    }
    return false;
}

enum step_result epilogue_step(struct step *step)
{
    struct search search = {.step = step};
    struct trace trace;
    begin_at_pc(&trace, step);
    bool is_straight = !(step->callee->flags & FRAME_EXACT_PC);
    while (trace_next(&trace)) {
        if (trace.instruction.flow == FLOW_HALT && is_straight)
            return STEP_OUTERMOST;
        is_straight &= trace.instruction.flow == FLOW_NEXT;
        if (trace_is_at_exit(&trace) && accept_exit(&search, &trace))
            return STEP_CALLER;
    }
    return search.has_doubtful ? STEP_CALLER : STEP_NONE;
}
