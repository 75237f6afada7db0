#include "unwinder/methods/cfi.h"

#include "base/macros.h"
#include "unwinder/methods/epilogue.h"
#include "unwinder/methods/frame_pointer.h"
#include "unwinder/methods/prologue.h"

/* Hand-written CFI can be wrong and still land on a stale return address. */
static void cross_check(struct step *step)
{
    struct walk_frame by_cfi = step->caller;
    struct step second;
    step_begin(&second, step->cursor, step->callee);
    if (epilogue_step(&second) == STEP_CALLER && second.caller.trust == TRUST_TROLL_VALID &&
        step_sp(step, &second.caller) != step_sp(step, &by_cfi) &&
        prologue_check_caller(step, &by_cfi) == VERDICT_INVALID)
        step->caller = second.caller;
}

static uint64_t hash_call(const struct step *step, uint64_t caller_pc)
{
    return step_pc(step, step->callee) * UINT64_C(0x9e3779b97f4a7c15) + caller_pc;
}

static uint64_t *checked_slot(const struct step *step, uint64_t call)
{
    return &step->cursor->checked_calls[(call >> 40) % COUNT(step->cursor->checked_calls)];
}

/* If the code shows that the function returns, it is not the outermost, whatever its CFI says. */
static enum step_result check_end(struct step *step)
{
    uint64_t call = hash_call(step, 0), *checked = checked_slot(step, call);
    if (*checked != call && epilogue_step(step) == STEP_CALLER &&
        step->caller.trust == TRUST_TROLL_VALID)
        return STEP_CALLER;
    *checked = call;
    return STEP_OUTERMOST;
}

static bool check_cfi(struct step *step)
{
    struct walk_frame *caller = &step->caller;
    if (!step_moves_outward(step, caller))
        return false;
    uint64_t call = hash_call(step, step_pc(step, caller)), *checked = checked_slot(step, call);
    if (*checked == call && call != 0)
        return true;
    if (!step_is_plausible(step, caller))
        return false;
    if (!prologue_check_quickly(step, caller))
        cross_check(step);
    if (caller->trust == TRUST_CFI)
        *checked = call;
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
    bool is_valid =
        step->caller.flags & FRAME_EXACT_PC
            ? registers_has(registers, target->cpu->pc) && registers_has(registers, target->cpu->sp)
            : check_cfi(step);
    if (is_valid)
        return STEP_CALLER;
    /* Some start-up code leaves a zero for the return address, and ends the frame pointer chain. */
    struct walk_frame chained;
    if (registers_has(registers, target->cpu->pc) && step_pc(step, &step->caller) == 0 &&
        frame_pointer_step(step, &chained) == STEP_OUTERMOST)
        return STEP_OUTERMOST;
    step_set_bad_caller(step, &step->caller);
    return STEP_NONE;
}

/* No code leads from a function's entry to its landing pads. The call site still confirms the
 * table's answer, if the table describes the same frame for the function that it calls. */
static bool calls_function_with_same_frame(const struct step *step)
{
    const struct cpu *cpu = step->target->cpu;
    struct call_site site = code_call_before(step->target, step_pc(step, &step->caller));
    struct walk_frame entry = *step->callee, caller;
    entry.registers.value[cpu->pc] = site.destination;
    entry.flags = FRAME_EXACT_PC;
    return site.destination != 0 &&
           cpu->rules->step_exception_table(step->target, &entry, &caller) == STEP_CALLER &&
           step_sp(step, &caller) == step_sp(step, &step->caller) &&
           step_pc(step, &caller) == step_pc(step, &step->caller);
}

/* The code has the last word, because such a table does not say where it holds. */
static bool agrees_with_code(struct step *step)
{
    struct step second;
    step_begin(&second, step->cursor, step->callee);
    enum step_result result = epilogue_step(&second);
    if (result == STEP_CALLER && step_sp(step, &second.caller) == step_sp(step, &step->caller))
        return step_pc(step, &second.caller) == step_pc(step, &step->caller);
    bool is_interrupted = step->callee->flags & FRAME_EXACT_PC;
    if (result == STEP_OUTERMOST ||
        (result == STEP_CALLER && second.caller.trust == TRUST_TROLL_VALID && is_interrupted))
        return false;
    enum verdict verdict = prologue_check_caller(step, &step->caller);
    return verdict == VERDICT_VALID ||
           (!is_interrupted && (verdict == VERDICT_LIKELY || calls_function_with_same_frame(step)));
}

static bool step_by_exception_table(struct step *step)
{
    step_rule *rule = step->target->cpu->rules->step_exception_table;
    if (!rule)
        return false;
    step_inherit(step, &step->caller);
    step->caller.trust = TRUST_CFI;
    if (rule(step->target, step->callee, &step->caller) != STEP_CALLER ||
        !step_moves_outward(step, &step->caller))
        return false;
    uint64_t call = hash_call(step, step_pc(step, &step->caller));
    uint64_t *checked = checked_slot(step, call);
    if (*checked != call && step_is_plausible(step, &step->caller) && agrees_with_code(step))
        *checked = call;
    return *checked == call && call != 0;
}

enum step_result cfi_step(struct step *step)
{
    if (step_through_signal(step->target, step->callee, &step->caller))
        return STEP_CALLER;
    enum step_result result = step_by_cfi(step);
    return result == STEP_NONE && !step->has_bad_caller && step_by_exception_table(step)
               ? STEP_CALLER
               : result;
}
