#include "analysis/walk/dwarf_cfi.h"

#include "analysis/expression/evaluator.h"
#include "unwinder/rules.h"

#include <dwarf.h>

enum recovery { RECOVERED, UNCHANGED, UNDEFINED, FAILED };

static bool read_memory(const void *context, uint64_t address, void *buffer, size_t size)
{
    const struct walk_target *target = context;
    return target->accessors->read(target->context, address, buffer, size);
}

static bool evaluate(const struct evaluator_frame *frame, struct expression expression,
                     uint64_t *value)
{
    struct operand result = {0};
    enum value_state state =
        evaluator_run(&expression, frame, &(struct evaluator_budget){0}, &result);
    *value = result.bits;
    return state == VALUE_KNOWN;
}

static enum recovery recover(const struct evaluator_frame *frame, Dwarf_Frame *rules, int column,
                             uint64_t *value)
{
    Dwarf_Op storage[3];
    struct expression rule = {0};
    if (dwarf_frame_register(rules, column, storage, &rule.operations, &rule.count) != 0)
        return FAILED;
    if (rule.count == 0)
        return rule.operations ? UNDEFINED : UNCHANGED;
    Dwarf_Word number;
    bool is_value = rule.operations[rule.count - 1].atom == DW_OP_stack_value ||
                    expression_is_register(&rule, &number);
    return evaluate(frame, rule, value) &&
                   (is_value || walk_read_word(frame->context, *value, value))
               ? RECOVERED
               : FAILED;
}

/* libdw's defaults do not always match the ABI, so a preserved register without a rule of its own
 * keeps its value whatever libdw says of it. */
static void recover_registers(const struct evaluator_frame *frame, Dwarf_Frame *rules,
                              uint64_t wanted, struct registers *caller)
{
    const struct cpu *cpu = frame->cpu;
    for (unsigned i = 0; i < cpu->register_count; i++) {
        if (!(wanted >> i & 1) || cpu->registers[i].dwarf_number < 0)
            continue;
        uint64_t value;
        enum recovery recovery = recover(frame, rules, cpu->registers[i].dwarf_number, &value);
        if (recovery == RECOVERED)
            registers_set(caller, i, value);
        else if (recovery == FAILED)
            registers_forget(caller, i);
    }
}

enum step_result dwarf_cfi_step(const struct walk_target *target, Dwarf_Frame *rules, uint64_t bias,
                                const struct walk_frame *callee, struct walk_frame *caller)
{
    const struct cpu *cpu = target->cpu;
    struct evaluator_frame frame = {cpu, &callee->registers, .bias = bias, .context = target,
                                    .read = read_memory};
    bool is_signal;
    int return_column = dwarf_frame_info(rules, NULL, NULL, &is_signal);
    struct expression cfa = {0};
    if (return_column < 0 || dwarf_frame_cfa(rules, &cfa.operations, &cfa.count) != 0 ||
        !evaluate(&frame, cfa, &frame.cfa))
        return STEP_NONE;

    uint64_t pc;
    enum recovery recovery = recover(&frame, rules, return_column, &pc);
    if (recovery == UNDEFINED)
        return STEP_OUTERMOST;
    Dwarf_Op link = {DW_OP_regx, (Dwarf_Word)return_column};
    if (recovery == UNCHANGED &&
        !evaluate(&frame, (struct expression){.operations = &link, .count = 1}, &pc))
        return STEP_NONE;

    registers_set(&caller->registers, cpu->sp, frame.cfa);
    recover_registers(&frame, rules,
                      is_signal ? UINT64_MAX : cpu->rules->preserved | UINT64_C(1) << cpu->sp,
                      &caller->registers);
    if (recovery != FAILED)
        registers_set(&caller->registers, cpu->pc, pc);
    caller->flags = is_signal ? FRAME_EXACT_PC : 0;
    return STEP_CALLER;
}
