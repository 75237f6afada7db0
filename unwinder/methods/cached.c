#include "unwinder/methods/cached.h"

#include "unwinder/frame_cache.h"

static uint64_t key_of(const struct cpu *cpu, const struct walk_frame *frame)
{
    return frame->registers.value[cpu->pc] |
           (frame->flags & FRAME_EXACT_PC ? FRAME_CACHE_EXACT : 0);
}

static bool read_word(void *cursor, uint64_t address, uint64_t *value)
{
    return walk_read_word(((struct walk_cursor *)cursor)->target, address, value);
}

static void move_to(struct walk_cursor *cursor, struct cached_frame caller, bool knows_fp,
                    enum cached_kind kind)
{
    const struct cpu *cpu = cursor->target->cpu;
    struct walk_frame *frame = &cursor->frame;
    frame->registers.known = 0;
    registers_set(&frame->registers, cpu->pc, caller.pc);
    registers_set(&frame->registers, cpu->sp, caller.sp);
    if (knows_fp)
        registers_set(&frame->registers, cpu->rules->frame_pointer, caller.fp);
    frame->trust = TRUST_CFI;
    frame->flags = kind == CACHED_COROUTINE_START ? FRAME_PLANTED : 0;
    if (kind == CACHED_SIGNAL || kind == CACHED_OTHER)
        step_mark_trampoline(cursor->target, frame);
}

/* A signal frame is left to the other methods, because they restore all of its registers. */
enum step_result cached_step(struct walk_cursor *cursor)
{
    const struct cpu *cpu = cursor->target->cpu;
    const struct registers *registers = &cursor->frame.registers;
    unsigned fp = cpu->rules->frame_pointer;
    cached_rule rule, next;
    if (!frame_cache_find(cursor->cache, key_of(cpu, &cursor->frame), &cursor->module_id, &rule))
        return STEP_NONE;
    uint64_t kind = rule_get(rule, RULE_KIND);
    if (kind == CACHED_OUTERMOST || kind == CACHED_COROUTINE_START)
        return STEP_OUTERMOST;
    bool knows_fp = registers_has(registers, fp);
    struct cached_frame frame = {0, registers->value[cpu->sp], registers->value[fp]};
    if (kind == CACHED_SIGNAL || (kind != CACHED_FROM_SP && !knows_fp) ||
        !frame_cache_apply(rule, &frame, read_word, cursor))
        return STEP_NONE;
    if (cpu->rules->strip_address)
        frame.pc = cpu->rules->strip_address(frame.pc);
    if (!frame_cache_find(cursor->cache, frame.pc, &cursor->module_id, &next))
        return STEP_NONE;
    move_to(cursor, frame, knows_fp || rule_get(rule, RULE_FP_SLOT) != 0,
            (enum cached_kind)rule_get(next, RULE_KIND));
    return STEP_CALLER;
}

static bool step_by_signal_frame(void *context, const struct walk_target *target,
                                 const struct registers *callee, struct registers *caller,
                                 bool *is_linear)
{
    (void)context;
    struct walk_frame interrupted;
    bool is_signal = step_through_signal(target, &(struct walk_frame){*callee}, &interrupted);
    *caller = interrupted.registers;
    *is_linear = true;
    return is_signal;
}

static cached_rule find_rule(const struct step *step, enum step_result result)
{
    const struct walk_target *target = step->target;
    if (step->callee->flags & FRAME_TRAMPOLINE) {
        struct cfi_rule rule;
        cfi_rule_derive(&rule, target, step_pc(step, step->callee), step_by_signal_frame, NULL);
        return frame_cache_compress(target->cpu, &rule, true);
    }
    if (step->callee->flags & FRAME_PLANTED)
        return rule_make(CACHED_COROUTINE_START, RULE_KIND);
    const struct cfi_rule *rule =
        target->accessors->find_cfi_rule(target->context, step_lookup_address(step));
    if (result == STEP_OUTERMOST && rule->kind == CFI_RULE_OUTERMOST)
        return rule_make(CACHED_OUTERMOST, RULE_KIND);
    return result == STEP_CALLER && step->caller.trust == TRUST_CFI
               ? frame_cache_compress(target->cpu, rule, false)
               : rule_make(CACHED_OTHER, RULE_KIND);
}

void cached_add(const struct step *step, enum step_result result)
{
    if (step->callee->trust != TRUST_TROLL_LIKELY)
        frame_cache_add(step->cursor->cache, key_of(step->target->cpu, step->callee),
                        find_rule(step, result));
}
