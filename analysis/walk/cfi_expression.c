#include "analysis/walk/cfi_expression.h"

#include "base/macros.h"

#include <dwarf.h>

struct machine {
    uint64_t stack[16];
    size_t depth;
    bool is_value;
};

bool cfi_read_register(const struct cfi_inputs *inputs, uint64_t dwarf_number, uint64_t *value)
{
    const struct cpu *cpu = inputs->target->cpu;
    for (unsigned i = 0; i < cpu->register_count; i++) {
        if (cpu->registers[i].dwarf_number >= 0 &&
            (uint64_t)cpu->registers[i].dwarf_number == dwarf_number) {
            *value = inputs->registers->value[i];
            return registers_has(inputs->registers, i);
        }
    }
    return false;
}

static bool push(struct machine *machine, uint64_t value)
{
    if (machine->depth == COUNT(machine->stack))
        return false;
    machine->stack[machine->depth++] = value;
    return true;
}

static bool push_register(const struct cfi_inputs *inputs, struct machine *machine,
                          uint64_t dwarf_number, uint64_t offset)
{
    uint64_t value;
    return cfi_read_register(inputs, dwarf_number, &value) && push(machine, value + offset);
}

static bool combine(struct machine *machine, unsigned atom)
{
    if (machine->depth < 2)
        return false;
    uint64_t right = machine->stack[--machine->depth], *left = &machine->stack[machine->depth - 1];
    /* clang-format off */
    switch (atom) {
    case DW_OP_plus:  *left += right; return true;
    case DW_OP_minus: *left -= right; return true;
    case DW_OP_mul:   *left *= right; return true;
    case DW_OP_and:   *left &= right; return true;
    case DW_OP_or:    *left |= right; return true;
    case DW_OP_shl:   *left <<= right % 64; return true;
    case DW_OP_shr:   *left >>= right % 64; return true;
    case DW_OP_ge:    *left = (int64_t)*left >= (int64_t)right; return true;
    default:          return false;
    }
    /* clang-format on */
}

static bool change_top(const struct cfi_inputs *inputs, struct machine *machine,
                       const Dwarf_Op *operation)
{
    if (machine->depth == 0)
        return false;
    uint64_t *top = &machine->stack[machine->depth - 1];
    switch (operation->atom) {
    case DW_OP_plus_uconst:
        *top += operation->number;
        return true;
    case DW_OP_deref:
        return walk_read_word(inputs->target, *top, top);
    case DW_OP_dup:
        return push(machine, *top);
    case DW_OP_drop:
        machine->depth--;
        return true;
    case DW_OP_stack_value:
        machine->is_value = true;
        return true;
    default:
        return combine(machine, operation->atom);
    }
}

static bool perform(const struct cfi_inputs *inputs, struct machine *machine,
                    const Dwarf_Op *operation)
{
    unsigned atom = operation->atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return push(machine, atom - DW_OP_lit0);
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return push(machine, operation->number);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return push_register(inputs, machine, atom - DW_OP_breg0, operation->number);
    if (atom == DW_OP_bregx)
        return push_register(inputs, machine, operation->number, operation->number2);
    if (atom == DW_OP_call_frame_cfa)
        return push(machine, inputs->cfa);
    if (atom == DW_OP_regx) {
        machine->is_value = true;
        return push_register(inputs, machine, operation->number, 0);
    }
    return change_top(inputs, machine, operation);
}

bool cfi_evaluate(const struct cfi_inputs *inputs, const Dwarf_Op *operations, size_t count,
                  uint64_t *result, bool *is_value)
{
    struct machine machine = {.depth = 0};
    for (size_t i = 0; i < count; i++)
        if (!perform(inputs, &machine, &operations[i]))
            return false;
    if (machine.depth == 0)
        return false;
    *result = machine.stack[machine.depth - 1];
    if (inputs->target->cpu->word_size == 4)
        *result = (uint32_t)*result;
    *is_value = machine.is_value;
    return true;
}
