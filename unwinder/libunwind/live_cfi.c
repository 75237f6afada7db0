#include "unwinder/libunwind/live_cfi.h"

#include "base/macros.h"
#include "unwinder/libunwind/query.h"

static struct live_cfi_rule *find_rule(const struct live_cfi *cfi, uint64_t address)
{
    for (size_t i = MIN(cfi->rules_made, cfi->rule_capacity); i-- > 0;)
        if (cfi->rules[i].address == address)
            return &cfi->rules[i];
    return NULL;
}

static enum step_result apply_rule(const struct walk_target *target,
                                   const struct live_cfi_rule *rule, const struct registers *callee,
                                   struct registers *caller)
{
    if (!registers_has(callee, rule->base))
        return STEP_NONE;
    uint64_t cfa = callee->value[rule->base] + (uint64_t)rule->cfa_offset;
    registers_set(caller, target->cpu->sp, cfa);
    for (uint64_t left = rule->saved; left != 0; left &= left - 1) {
        unsigned index = (unsigned)__builtin_ctzll(left);
        walk_load_register(target, cfa + (uint64_t)rule->saved_at[index], caller, index);
    }
    return STEP_CALLER;
}

enum step_result live_cfi_step(struct live_cfi *cfi, uint64_t address,
                               const struct walk_frame *callee, struct walk_frame *caller)
{
    struct live_cfi_rule *rule = find_rule(cfi, address);
    if (!rule)
        rule = &cfi->rules[cfi->rules_made++ % cfi->rule_capacity];
    else if (rule->is_simple)
        return apply_rule(cfi->target, rule, &callee->registers, &caller->registers);
    else if (rule->is_outermost)
        return STEP_OUTERMOST;
    else if (range_size(rule->function) == 0)
        return STEP_NONE;
    *rule = (struct live_cfi_rule){.address = address};
    return query_step(cfi, rule, callee, caller);
}

bool live_cfi_find_function(struct live_cfi *cfi, uint64_t address, struct range *function)
{
    const struct live_cfi_rule *rule = find_rule(cfi, address);
    if (!rule) {
        /* The table is searched before any register matters. */
        struct walk_frame frame = {0}, unused = {0};
        registers_set(&frame.registers, cfi->target->cpu->pc, address);
        registers_set(&frame.registers, cfi->target->cpu->sp, 0);
        live_cfi_step(cfi, address, &frame, &unused);
        rule = find_rule(cfi, address);
    }
    *function = rule->function;
    return range_size(*function) > 0;
}

bool live_cfi_keep_permanent(struct live_cfi *cfi, size_t kept)
{
    size_t made = cfi->rules_made;
    if (made >= cfi->rule_capacity) { /* room for what the program does next */
        cfi->rules_made = 0;
        return false;
    }
    for (const struct live_cfi_rule *rule = cfi->rules + kept; rule < cfi->rules + made; rule++)
        if (rule->is_permanent && (rule->is_simple || rule->is_outermost))
            cfi->rules[kept++] = *rule;
    cfi->rules_made = kept;
    return kept == made;
}
