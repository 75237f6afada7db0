#include "unwinder/cfi_rule.h"

#include "base/bytes.h"
#include "unwinder/rules.h"

#include <string.h>

/* Symbol N stands for register N, or from REGISTER_LIMIT up for the result of a load. Its value is
 * no address, and is far enough from the next that any 32-bit offset can be added to it. */
#define SYMBOL_BASE UINT64_C(0xa500000000000000)
enum { SYMBOL_SHIFT = 36, LOAD_LIMIT = 48, SYMBOL_LIMIT = REGISTER_LIMIT + LOAD_LIMIT };

struct symbolic_stack {
    const struct walk_target *real;
    uint64_t low_bits; /* of every symbol's value */
    unsigned load_count;
    uint64_t load_addresses[LOAD_LIMIT];
};

/* A symbol plus an offset. */
struct term {
    uint64_t symbol; /* SYMBOL_LIMIT or more if the value has no such form */
    int32_t offset;
};

static uint64_t symbol_value(const struct symbolic_stack *stack, uint64_t symbol)
{
    return SYMBOL_BASE + (symbol << SYMBOL_SHIFT) + stack->low_bits;
}

static struct term to_term(const struct symbolic_stack *stack, uint64_t value)
{
    uint64_t symbol = (value - symbol_value(stack, 0) - (uint64_t)INT32_MIN) >> SYMBOL_SHIFT;
    int64_t offset = (int64_t)(value - symbol_value(stack, symbol));
    return (struct term){offset == (int32_t)offset ? symbol : SYMBOL_LIMIT, (int32_t)offset};
}

/* The address from which a value was loaded. */
static struct term to_load_address(const struct symbolic_stack *stack, uint64_t value)
{
    struct term term = to_term(stack, value);
    uint64_t load = term.symbol - REGISTER_LIMIT;
    return load < stack->load_count && term.offset == 0
               ? to_term(stack, stack->load_addresses[load])
               : (struct term){SYMBOL_LIMIT};
}

static bool read_symbolic(void *context, uint64_t address, void *buffer, size_t size)
{
    struct symbolic_stack *stack = context;
    if (to_term(stack, address).symbol >= SYMBOL_LIMIT)
        return stack->real->accessors->read(stack->real->context, address, buffer, size);
    unsigned load = 0;
    while (load < stack->load_count && stack->load_addresses[load] != address)
        load++;
    if (size != sizeof address || load == LOAD_LIMIT)
        return false;
    stack->load_count += load == stack->load_count;
    stack->load_addresses[load] = address;
    bytes_store(buffer, size, stack->real->cpu->big_endian,
                symbol_value(stack, REGISTER_LIMIT + load));
    return true;
}

static enum code_kind classify_symbolic(void *context, uint64_t address)
{
    const struct symbolic_stack *stack = context;
    return walk_classify(stack->real, address);
}

static bool describe_register(struct cfi_rule *rule, const struct symbolic_stack *stack,
                              const struct registers *caller, unsigned index)
{
    const struct cpu *cpu = stack->real->cpu;
    unsigned unchanged = index == cpu->pc ? cpu->rules->link_register : index;
    if (!registers_has(caller, index))
        return false;
    if (caller->value[index] == symbol_value(stack, unchanged))
        return true;
    struct term address = to_load_address(stack, caller->value[index]);
    struct term cfa = to_term(stack, caller->value[cpu->sp]);
    rule->saved |= UINT64_C(1) << index;
    if (address.symbol == cfa.symbol)
        return !__builtin_sub_overflow(address.offset, cfa.offset, &rule->saved_at[index]);
    rule->base_saved |= UINT64_C(1) << index;
    rule->saved_at[index] = address.offset;
    return address.symbol == rule->base;
}

static enum cfi_rule_kind describe(struct cfi_rule *rule, const struct symbolic_stack *stack,
                                   const struct registers *caller)
{
    const struct cpu *cpu = stack->real->cpu;
    if (caller->value[cpu->pc] == 0)
        return CFI_RULE_OUTERMOST;
    struct term cfa = to_term(stack, caller->value[cpu->sp]);
    bool is_indirect = cfa.symbol >= REGISTER_LIMIT;
    if (is_indirect)
        cfa = to_load_address(stack, caller->value[cpu->sp]);
    if (cfa.symbol >= REGISTER_LIMIT)
        return CFI_RULE_COMPLEX;
    rule->base = (uint8_t)cfa.symbol;
    rule->cfa_offset = cfa.offset;
    for (unsigned i = 0; i < cpu->register_count; i++)
        if ((i == cpu->pc || cpu->rules->preserved >> i & 1) &&
            !describe_register(rule, stack, caller, i))
            return CFI_RULE_COMPLEX;
    return is_indirect ? CFI_RULE_INDIRECT : CFI_RULE_SIMPLE;
}

/* Returns whether the step is known to be linear. */
static bool run_symbolically(struct cfi_rule *rule, struct symbolic_stack stack, uint64_t pc,
                             cfi_stepper *step, void *context)
{
    static const struct walk_accessors accessors = {read_symbolic, classify_symbolic};
    const struct cpu *cpu = stack.real->cpu;
    struct walk_target target = {cpu, &accessors, &stack};
    struct registers callee = {0}, caller = {0};
    for (unsigned i = 0; i < cpu->register_count; i++)
        registers_set(&callee, i, i == cpu->pc ? pc : symbol_value(&stack, i));
    bool is_linear = true;
    memset(rule, 0, sizeof *rule);
    rule->kind = (uint8_t)(step(context, &target, &callee, &caller, &is_linear)
                               ? describe(rule, &stack, &caller)
                               : CFI_RULE_COMPLEX);
    return is_linear;
}

static bool are_equal(const struct cfi_rule *a, const struct cfi_rule *b)
{
    return a->kind == b->kind && a->base == b->base && a->cfa_offset == b->cfa_offset &&
           a->saved == b->saved && a->base_saved == b->base_saved &&
           memcmp(a->saved_at, b->saved_at, sizeof a->saved_at) == 0;
}

/* A step that masks or compares a register gives another answer when its low bits change. */
void cfi_rule_derive(struct cfi_rule *rule, const struct walk_target *target, uint64_t pc,
                     cfi_stepper *step, void *context)
{
    struct cfi_rule second;
    if (run_symbolically(rule, (struct symbolic_stack){target, 0}, pc, step, context) ||
        rule->kind == CFI_RULE_COMPLEX)
        return;
    run_symbolically(&second, (struct symbolic_stack){target, 0xfffffff8}, pc, step, context);
    if (!are_equal(rule, &second))
        rule->kind = CFI_RULE_COMPLEX;
}

bool cfi_rule_apply(const struct cfi_rule *rule, const struct walk_target *target,
                    const struct registers *callee, struct registers *caller)
{
    const struct cpu *cpu = target->cpu;
    if (!registers_has(callee, rule->base))
        return false;
    uint64_t base = callee->value[rule->base], cfa = base + (uint64_t)rule->cfa_offset;
    if (rule->kind == CFI_RULE_INDIRECT && !walk_read_word(target, cfa, &cfa))
        return false;
    registers_set(caller, cpu->sp, cfa);
    if (registers_has(callee, cpu->rules->link_register))
        registers_set(caller, cpu->pc, callee->value[cpu->rules->link_register]);
    for (uint64_t left = rule->saved; left != 0; left &= left - 1) {
        unsigned index = (unsigned)__builtin_ctzll(left);
        uint64_t origin = rule->base_saved >> index & 1 ? base : cfa;
        walk_load_register(target, origin + (uint64_t)rule->saved_at[index], caller, index);
    }
    return true;
}
