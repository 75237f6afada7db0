#include "unwinder/methods/troll.h"

#include "base/macros.h"
#include "unwinder/methods/cfi.h"
#include "unwinder/methods/code_analysis.h"
#include "unwinder/methods/frame_pointer.h"
#include "unwinder/methods/prologue.h"

#define SCAN_LIMIT (1024 * KIB)
/* How far to look for a valid candidate, when a likely one is at hand. */
#define SCAN_NEARBY (2 * KIB)
enum { LOOK_AHEAD_FRAMES = 48, LOOK_AHEAD_COST = 64 };
enum {
    BUDGET_FOR_VALID = 1 << 18
}; /* likely candidates must leave this much to find a valid one */

/* How well the rest of the stack can be walked from a candidate. */
enum look_ahead_result { LOOK_AHEAD_FAILED, LOOK_AHEAD_UNSURE, LOOK_AHEAD_PASSED };

struct choice {
    enum look_ahead_result result; /* LOOK_AHEAD_FAILED while there is none */
    struct walk_frame frame;
};

static bool scan(struct step *step, uint64_t length, struct choice *best);

static enum look_ahead_result look_ahead(struct walk_cursor *cursor, struct walk_frame frame)
{
    enum { CONVINCING_FRAMES = 3 };
    unsigned frames = 0;
    for (; frames < LOOK_AHEAD_FRAMES && (cursor->budget -= LOOK_AHEAD_COST) > 0; frames++) {
        struct step step;
        step_begin(&step, cursor, &frame);
        enum step_result result = cfi_step(&step);
        if (result == STEP_NONE && !step.has_bad_caller)
            result = code_analysis_step(&step);
        if (result == STEP_OUTERMOST)
            return LOOK_AHEAD_PASSED;
        if (result == STEP_NONE && !step.has_bad_caller) {
            if (!scan(&step, SCAN_NEARBY, NULL))
                break;
        } else if (result == STEP_NONE || step.caller.trust == TRUST_TROLL_LIKELY ||
                   (!(step.caller.flags & FRAME_EXACT_PC) &&
                    prologue_check_caller(&step, &step.caller) == VERDICT_INVALID))
            return LOOK_AHEAD_FAILED;
        frame = step.caller;
    }
    if (cursor->budget <= 0)
        return LOOK_AHEAD_FAILED;
    /* Code whose file is missing cannot be walked, which says nothing against the candidate. */
    uint64_t pc = frame.registers.value[cursor->target->cpu->pc];
    bool is_unreadable = frames > 0 && code_call_before(cursor->target, pc).unreadable;
    return is_unreadable || frames >= CONVINCING_FRAMES ? LOOK_AHEAD_PASSED : LOOK_AHEAD_UNSURE;
}

/* The frame that would follow if the return address were in this slot. Where it is kept in a link
 * register, the slot may say only roughly where the frame ends. */
static bool read_candidate(const struct step *step, uint64_t slot, uint64_t word,
                           struct walk_frame *candidate)
{
    const struct cpu *cpu = step->target->cpu;
    const struct cpu_rules *rules = cpu->rules;
    uint64_t pc = rules->strip_address ? rules->strip_address(word) : word;
    if (walk_classify(step->target, pc) == CODE_NONE)
        return false;

    uint64_t sp = slot + cpu->word_size;
    if (rules->link_slot != 0)
        sp = slot - rules->link_slot;
    else if (rules->link_register != REGISTER_NONE)
        sp = ALIGN_UP(sp, rules->stack_alignment);
    const struct registers *before =
        step->has_bad_caller ? &step->bad_caller.registers : &step->callee->registers;
    *candidate = (struct walk_frame){.trust = TRUST_TROLL_LIKELY};
    if (registers_has(before, rules->frame_pointer) &&
        before->value[rules->frame_pointer] - sp < SCAN_LIMIT)
        registers_set(&candidate->registers, rules->frame_pointer,
                      before->value[rules->frame_pointer]);
    registers_set(&candidate->registers, cpu->pc, pc);
    registers_set(&candidate->registers, cpu->sp, sp);
    return !code_call_before(step->target, pc).unreadable && step_is_plausible(step, candidate);
}

/* Even a stale return address of a call to the callee reveals its start, and so its frame. */
static enum verdict validate(const struct step *step, struct walk_frame *candidate)
{
    struct call_site site = code_call_before(step->target, step_pc(step, candidate));
    if (site.destination == 0)
        return VERDICT_LIKELY;
    struct walk_frame found;
    enum verdict verdict = prologue_find_caller(step, site.destination, &found);
    if (verdict != VERDICT_VALID)
        return site.indirect ? VERDICT_LIKELY : verdict;
    if (step_pc(step, &found) != step_pc(step, candidate) &&
        (!step_is_aligned(step, &found) || prologue_check_caller(step, &found) == VERDICT_INVALID))
        return VERDICT_INVALID;
    *candidate = found;
    candidate->trust = TRUST_TROLL_VALID;
    return VERDICT_VALID;
}

static void consider(const struct step *step, const struct walk_frame *candidate,
                     enum verdict verdict, struct choice *best)
{
    bool is_past_break =
        step->has_bad_caller && step_sp(step, candidate) > step_sp(step, &step->bad_caller);
    if (best->result == LOOK_AHEAD_PASSED || step->cursor->budget < BUDGET_FOR_VALID ||
        (verdict == VERDICT_INVALID && !is_past_break))
        return;
    enum look_ahead_result result = look_ahead(step->cursor, *candidate);
    if (result == LOOK_AHEAD_UNSURE && (step->has_bad_caller || !step_is_aligned(step, candidate)))
        return;
    if (result > best->result)
        *best = (struct choice){result, *candidate};
}

/* Hand-written code can push a return address and jump, so that no call precedes it. */
static void consider_pushed_return(const struct step *step, struct choice *best)
{
    if (!step->has_bad_caller)
        return;
    struct walk_frame candidate = step->bad_caller;
    candidate.trust = TRUST_TROLL_LIKELY;
    if (!(candidate.flags & FRAME_EXACT_PC) && step_moves_outward(step, &candidate) &&
        walk_classify(step->target, step_pc(step, &candidate)) == CODE_PRESENT)
        consider(step, &candidate, VERDICT_LIKELY, best);
}

static uint64_t room_above(const struct walk_target *target, uint64_t address)
{
    const struct walk_accessors *accessors = target->accessors;
    uint64_t end =
        accessors->find_stack_end ? accessors->find_stack_end(target->context, address) : 0;
    return end > address ? end - address : UINT64_MAX;
}

/* Returns true, with step->caller, at the first valid candidate, and keeps the best likely one
 * if asked to. */
static bool scan(struct step *step, uint64_t length, struct choice *best)
{
    unsigned word_size = step->target->cpu->word_size;
    uint64_t start = ALIGN_UP(step_sp(step, step->callee), word_size), word;
    length = MIN(length, room_above(step->target, start));
    for (uint64_t offset = 0; offset < length && --step->cursor->budget > 0; offset += word_size) {
        struct walk_frame candidate;
        if (!walk_read_word(step->target, start + offset, &word))
            break;
        if (!read_candidate(step, start + offset, word, &candidate))
            continue;
        enum verdict verdict = validate(step, &candidate);
        if (verdict == VERDICT_VALID) {
            step->caller = candidate;
            return true;
        }
        if (!best || walk_classify(step->target, step_pc(step, &candidate)) != CODE_PRESENT)
            continue;
        consider(step, &candidate, verdict, best);
        if (best->result == LOOK_AHEAD_PASSED)
            length = MIN(length, step_sp(step, &best->frame) - start + SCAN_NEARBY);
    }
    return false;
}

static bool is_at_trap(const struct step *step)
{
    struct instruction instruction;
    return code_decode(step->target, &(struct code_window){0}, step_pc(step, step->callee),
                       &instruction) &&
           instruction.flow == FLOW_TRAP;
}

/* No code leads on from a trap, so there an indirect call must do. The link register may instead
 * be left from the callee's own latest call, or from one within that. */
static bool is_link_to_caller(struct step *step)
{
    enum verdict verdict = prologue_check_caller(step, &step->caller);
    struct walk_frame unused;
    if (verdict != VERDICT_LIKELY)
        return verdict == VERDICT_VALID;
    struct step next;
    step_begin(&next, step->cursor, &step->caller);
    return !step->has_bad_caller && is_at_trap(step) &&
           code_call_before(step->target, step_pc(step, &step->caller)).indirect &&
           !prologue_undo(step, step_pc(step, &step->caller), &unused) &&
           (cfi_step(&next) != STEP_NONE || code_analysis_step(&next) != STEP_NONE) &&
           look_ahead(step->cursor, step->caller) == LOOK_AHEAD_PASSED;
}

static enum step_result try_link_register(struct step *step)
{
    const struct cpu *cpu = step->target->cpu;
    const struct registers *callee = &step->callee->registers;
    if (!registers_has(callee, cpu->rules->link_register))
        return STEP_NONE;
    step_inherit(step, &step->caller);
    registers_set(&step->caller.registers, cpu->pc, callee->value[cpu->rules->link_register]);
    registers_set(&step->caller.registers, cpu->sp, callee->value[cpu->sp]);
    step->caller.trust = TRUST_FRAME_POINTER;
    return step_is_plausible(step, &step->caller) && is_link_to_caller(step) ? STEP_CALLER
                                                                             : STEP_NONE;
}

/* If the record is an outer frame's, the callee's return address lies below it. AArch64 keeps a
 * frame's locals above its record, and what they hold is stale. */
static uint64_t end_of_record(const struct step *step, const struct walk_frame *chained)
{
    const struct cpu *cpu = step->target->cpu;
    uint64_t record = step->callee->registers.value[cpu->rules->frame_pointer];
    bool has_back_chain = cpu->rules->link_slot != 0;
    return has_back_chain ? step_sp(step, chained)
                          : MIN(step_sp(step, chained), record + 2 * (uint64_t)cpu->word_size);
}

/* Such a record only suggests the caller's sp: with a stack protector, the caller's locals lie
 * below its own record. The right sp is that from which its CFI leads to the same frame as the
 * record. */
static bool correct_chained_sp(const struct step *step, struct walk_frame *chained)
{
    enum { LARGEST_LOCALS = 8192 };
    const struct cpu *cpu = step->target->cpu;
    uint64_t guess = step_sp(step, chained), lowest = end_of_record(step, chained);
    struct walk_frame by_record;
    struct step next;
    step_begin(&next, step->cursor, chained);
    if (frame_pointer_step(&next, &by_record) != STEP_CALLER)
        return false;
    while (step_sp(step, chained) >= lowest + cpu->rules->stack_alignment &&
           guess - step_sp(step, chained) < LARGEST_LOCALS && --step->cursor->budget > 0) {
        chained->registers.value[cpu->sp] -= cpu->rules->stack_alignment;
        step_begin(&next, step->cursor, chained);
        if (cfi_step(&next) == STEP_CALLER &&
            step_pc(step, &next.caller) == step_pc(step, &by_record))
            return true;
    }
    return false;
}

/* A frame pointer that the call site cannot confirm may be an outer frame's, or plain data. */
static enum verdict try_frame_pointer(const struct step *step, struct walk_frame *caller,
                                      bool *is_outermost)
{
    enum step_result result = frame_pointer_step(step, caller);
    *is_outermost = result == STEP_OUTERMOST;
    if (result != STEP_CALLER)
        return VERDICT_INVALID;
    enum verdict verdict = prologue_check_caller(step, caller);
    if (verdict == VERDICT_LIKELY && look_ahead(step->cursor, *caller) == LOOK_AHEAD_FAILED &&
        (!correct_chained_sp(step, caller) ||
         look_ahead(step->cursor, *caller) == LOOK_AHEAD_FAILED))
        return VERDICT_INVALID;
    return verdict;
}

enum step_result troll_step(struct step *step)
{
    if (try_link_register(step) == STEP_CALLER)
        return STEP_CALLER;

    struct walk_frame chained;
    bool is_outermost;
    enum verdict chain = try_frame_pointer(step, &chained, &is_outermost);
    if (is_outermost)
        return STEP_OUTERMOST;
    if (chain == VERDICT_VALID) {
        step->caller = chained;
        return STEP_CALLER;
    }

    uint64_t length = SCAN_LIMIT;
    if (chain == VERDICT_LIKELY)
        length = MIN(length, end_of_record(step, &chained) - step_sp(step, step->callee));
    struct choice best = {LOOK_AHEAD_FAILED};
    consider_pushed_return(step, &best);
    if (scan(step, length, &best))
        return STEP_CALLER;
    if (chain == VERDICT_LIKELY && (best.result != LOOK_AHEAD_PASSED ||
                                    step_pc(step, &best.frame) == step_pc(step, &chained))) {
        step->caller = chained;
        if (step->has_bad_caller ||
            code_call_before(step->target, step_pc(step, &chained)).unreadable)
            step->caller.trust = TRUST_TROLL_LIKELY;
        return STEP_CALLER;
    }
    step->caller = best.frame;
    return best.result == LOOK_AHEAD_FAILED ? STEP_NONE : STEP_CALLER;
}
