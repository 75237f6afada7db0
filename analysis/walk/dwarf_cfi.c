#include "analysis/walk/dwarf_cfi.h"

#include "analysis/walk/cfi_expression.h"
#include "unwinder/rules.h"

enum recovery { RECOVERED, UNCHANGED, UNDEFINED, FAILED };

static enum recovery recover(const struct cfi_inputs *inputs, Dwarf_Frame *rules, int column,
                             uint64_t *value)
{
    Dwarf_Op storage[3], *operations;
    size_t count;
    if (dwarf_frame_register(rules, column, storage, &operations, &count) != 0)
        return FAILED;
    if (count == 0)
        return operations ? UNDEFINED : UNCHANGED;
    bool is_value;
    return cfi_evaluate(inputs, operations, count, value, &is_value) &&
                   (is_value || walk_read_word(inputs->target, *value, value))
               ? RECOVERED
               : FAILED;
}

/* libdw's defaults do not always match the ABI, so a preserved register without a rule of its own
 * keeps its value whatever libdw says of it. */
static void recover_registers(const struct cfi_inputs *inputs, Dwarf_Frame *rules, uint64_t wanted,
                              struct registers *caller)
{
    const struct cpu *cpu = inputs->target->cpu;
    for (unsigned i = 0; i < cpu->register_count; i++) {
        if (!(wanted >> i & 1) || cpu->registers[i].dwarf_number < 0)
            continue;
        uint64_t value;
        enum recovery recovery = recover(inputs, rules, cpu->registers[i].dwarf_number, &value);
        if (recovery == RECOVERED)
            registers_set(caller, i, value);
        else if (recovery == FAILED)
            registers_forget(caller, i);
    }
}

enum step_result dwarf_cfi_step(const struct walk_target *target, Dwarf_Frame *rules,
                                const struct walk_frame *callee, struct walk_frame *caller)
{
    const struct cpu *cpu = target->cpu;
    struct cfi_inputs inputs = {target, &callee->registers};
    bool is_signal, is_value;
    int return_column = dwarf_frame_info(rules, NULL, NULL, &is_signal);
    Dwarf_Op *operations;
    size_t count;
    if (return_column < 0 || dwarf_frame_cfa(rules, &operations, &count) != 0 ||
        !cfi_evaluate(&inputs, operations, count, &inputs.cfa, &is_value))
        return STEP_NONE;

    uint64_t pc;
    enum recovery recovery = recover(&inputs, rules, return_column, &pc);
    if (recovery == UNDEFINED)
        return STEP_OUTERMOST;
    if (recovery == UNCHANGED && !cfi_read_register(&inputs, (unsigned)return_column, &pc))
        return STEP_NONE;

    registers_set(&caller->registers, cpu->sp, inputs.cfa);
    recover_registers(&inputs, rules,
                      is_signal ? UINT64_MAX : cpu->rules->preserved | UINT64_C(1) << cpu->sp,
                      &caller->registers);
    if (recovery != FAILED)
        registers_set(&caller->registers, cpu->pc, pc);
    caller->flags = is_signal ? FRAME_EXACT_PC : 0;
    return STEP_CALLER;
}
