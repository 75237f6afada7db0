#include "analysis/expression/evaluator.h"

#include "base/bytes.h"
#include "base/macros.h"
#include "symbolizer/dwarf/die.h"

#include <string.h>

enum { STACK_LIMIT = 64, STEP_LIMIT = 4096, NESTING_LIMIT = 16 };

struct machine {
    const struct evaluator_frame *frame;
    const struct cpu *cpu;
    struct expression *expression;
    struct evaluator_budget *budget;
    size_t next; /* operation */
    struct operand stack[STACK_LIMIT];
    size_t height;
};

static enum value_state supported_if(bool condition)
{
    return condition ? VALUE_KNOWN : VALUE_UNSUPPORTED;
}

static struct operand generic(const struct machine *machine, uint64_t bits)
{
    return operand_like((struct operand){.size = machine->cpu->word_size}, bits);
}

static enum value_state push(struct machine *machine, struct operand operand)
{
    if (machine->height == STACK_LIMIT)
        return VALUE_UNSUPPORTED;
    machine->stack[machine->height++] = operand;
    return VALUE_KNOWN;
}

static enum value_state push_generic(struct machine *machine, uint64_t bits)
{
    return push(machine, generic(machine, bits));
}

/* The base type that a typed operation names. */
static bool find_type(struct machine *machine, const Dwarf_Op *op, struct operand *type)
{
    Dwarf_Die die;
    Dwarf_Word encoding, size;
    if (!machine->expression->attribute.cu ||
        dwarf_getlocation_die(&machine->expression->attribute, op, &die) != 0 ||
        !die_number(&die, DW_AT_encoding, &encoding) || !die_number(&die, DW_AT_byte_size, &size) ||
        size == 0 || size > sizeof type->bits)
        return false;
    bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    *type = (struct operand){0, (uint8_t)size, is_signed ? OPERAND_SIGNED : OPERAND_UNSIGNED};
    if (encoding == DW_ATE_float)
        type->kind = OPERAND_FLOAT;
    return true;
}

static enum value_state push_register(struct machine *machine, Dwarf_Word number, uint64_t addend)
{
    const struct evaluator_frame *frame = machine->frame;
    for (unsigned i = 0; i < machine->cpu->register_count; i++) {
        if (machine->cpu->registers[i].dwarf_number != (int64_t)MIN(number, INT16_MAX))
            continue;
        if (registers_has(frame->registers, i))
            return push_generic(machine, frame->registers->value[i] + addend);
        if (frame->has_all_preserved)
            return VALUE_OPTIMIZED_OUT; /* a callee was free to overwrite it */
    }
    return VALUE_NOT_CAPTURED;
}

static enum value_state push_typed_register(struct machine *machine, const Dwarf_Op *op)
{
    struct operand type;
    enum value_state state = push_register(machine, op->number, 0);
    if (state != VALUE_KNOWN)
        return state;
    if (!find_type(machine, op, &type) || type.size > machine->cpu->word_size)
        return VALUE_UNSUPPORTED;
    return push(machine, operand_like(type, machine->stack[--machine->height].bits));
}

static enum value_state push_table_entry(struct machine *machine, const Dwarf_Op *op)
{
    Dwarf_Attribute entry;
    uint64_t value;
    if (!machine->expression->attribute.cu ||
        dwarf_getlocation_attr(&machine->expression->attribute, op, &entry) != 0)
        return VALUE_UNSUPPORTED;
    if (dwarf_formaddr(&entry, &value) == 0)
        return push_generic(machine, value + machine->frame->bias);
    return dwarf_formudata(&entry, &value) == 0 ? push_generic(machine, value) : VALUE_UNSUPPORTED;
}

static enum value_state push_typed_constant(struct machine *machine, const Dwarf_Op *op)
{
    struct operand type;
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    if (!find_type(machine, op, &type) ||
        dwarf_getlocation_attr(&machine->expression->attribute, op, &attribute) != 0 ||
        dwarf_formblock(&attribute, &block) != 0 || block.length != type.size)
        return VALUE_UNSUPPORTED;
    type.bits = bytes_load(block.data, block.length, machine->cpu->big_endian);
    return push(machine, type);
}

static enum value_state push_reference(struct machine *machine, const Dwarf_Op *op)
{
    const struct evaluator_frame *frame = machine->frame;
    struct operand value;
    if (!frame->evaluate_reference)
        return VALUE_UNSUPPORTED;
    enum value_state state =
        frame->evaluate_reference(frame->context, machine->expression, op, machine->budget, &value);
    return state == VALUE_KNOWN ? push(machine, value) : state;
}

static enum value_state dereference(struct machine *machine, struct operand *top,
                                    struct operand type, uint64_t size)
{
    uint8_t bytes[sizeof top->bits];
    if (size == 0 || size > type.size)
        return VALUE_UNSUPPORTED;
    if (!machine->frame->read(machine->frame->context, top->bits, bytes, (size_t)size))
        return VALUE_NOT_CAPTURED;
    *top = operand_like(type, bytes_load(bytes, (size_t)size, machine->cpu->big_endian));
    return VALUE_KNOWN;
}

/* The operation that libdw puts before a CFI expression has an offset of -1. */
static enum value_state jump(struct machine *machine, const Dwarf_Op *op)
{
    enum { JUMP_SIZE = 3 };
    const struct expression *expression = machine->expression;
    int64_t target = (int64_t)op->offset + JUMP_SIZE + (int16_t)op->number;
    for (machine->next = 0; machine->next < expression->count; machine->next++) {
        int64_t offset = (int64_t)expression->operations[machine->next].offset;
        if (offset >= target)
            return supported_if(offset == target && target >= 0);
    }
    return VALUE_KNOWN;
}

static enum value_state pick(struct machine *machine, uint64_t depth)
{
    if (depth >= machine->height)
        return VALUE_UNSUPPORTED;
    return push(machine, machine->stack[machine->height - 1 - depth]);
}

/* Moves the top of the stack below the `depth` values under it. */
static enum value_state bury(struct machine *machine, size_t depth)
{
    if (depth >= machine->height)
        return VALUE_UNSUPPORTED;
    struct operand *place = &machine->stack[machine->height - 1 - depth], top = place[depth];
    memmove(place + 1, place, depth * sizeof *place);
    *place = top;
    return VALUE_KNOWN;
}

static enum value_state change_type(struct machine *machine, const Dwarf_Op *op,
                                    struct operand *top)
{
    struct operand type = generic(machine, 0);
    if (op->number != 0 && !find_type(machine, op, &type))
        return VALUE_UNSUPPORTED;
    if (op->atom == DW_OP_convert || op->atom == DW_OP_GNU_convert)
        return supported_if(operand_convert(top, type));
    *top = operand_like(type, top->bits);
    return VALUE_KNOWN;
}

static enum value_state execute_on_top(struct machine *machine, const Dwarf_Op *op,
                                       struct operand *top)
{
    struct operand type = generic(machine, 0);
    switch (op->atom) {
    case DW_OP_drop:
        machine->height--;
        return VALUE_KNOWN;
    case DW_OP_dup:
        return pick(machine, 0);
    case DW_OP_over:
        return pick(machine, 1);
    case DW_OP_pick:
        return pick(machine, op->number);
    case DW_OP_swap:
        return bury(machine, 1);
    case DW_OP_rot:
        return bury(machine, 2);
    case DW_OP_bra:
        machine->height--;
        return top->bits ? jump(machine, op) : VALUE_KNOWN;
    case DW_OP_deref:
        return dereference(machine, top, type, type.size);
    case DW_OP_deref_size:
        return dereference(machine, top, type, op->number);
    case DW_OP_deref_type:
    case DW_OP_GNU_deref_type:
        return find_type(machine, op, &type) ? dereference(machine, top, type, op->number)
                                             : VALUE_UNSUPPORTED;
    case DW_OP_convert:
    case DW_OP_GNU_convert:
    case DW_OP_reinterpret:
    case DW_OP_GNU_reinterpret:
        return change_type(machine, op, top);
    case DW_OP_form_tls_address:
    case DW_OP_GNU_push_tls_address:
        return VALUE_NOT_CAPTURED;
    case DW_OP_plus_uconst:
        return supported_if(operand_apply_binary(DW_OP_plus, top, operand_like(*top, op->number)));
    default:
        if (operand_apply_unary(op->atom, top))
            return VALUE_KNOWN;
        return supported_if(--machine->height && operand_apply_binary(op->atom, top - 1, *top));
    }
}

static enum value_state execute(struct machine *machine, const Dwarf_Op *op)
{
    const struct evaluator_frame *frame = machine->frame;
    switch (op->atom) {
    case DW_OP_nop:
    case DW_OP_stack_value: /* the caller tells a value from an address */
        return VALUE_KNOWN;
    case DW_OP_skip:
        return jump(machine, op);
    case DW_OP_lit0 ... DW_OP_lit31:
        return push_generic(machine, op->atom - (unsigned)DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push_generic(machine, op->number);
    case DW_OP_addr:
        return op->number ? push_generic(machine, op->number + frame->bias)
                          : VALUE_OPTIMIZED_OUT; /* discarded by the linker */
    case DW_OP_addrx:
    case DW_OP_constx:
    case DW_OP_GNU_addr_index:
    case DW_OP_GNU_const_index:
        return push_table_entry(machine, op);
    case DW_OP_const_type:
    case DW_OP_GNU_const_type:
        return push_typed_constant(machine, op);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(machine, op->atom - (unsigned)DW_OP_breg0, op->number);
    case DW_OP_bregx:
        return push_register(machine, op->number, op->number2);
    case DW_OP_regval_type:
    case DW_OP_GNU_regval_type:
        return push_typed_register(machine, op);
    case DW_OP_call_frame_cfa:
        return frame->cfa ? push_generic(machine, frame->cfa) : VALUE_NOT_CAPTURED;
    case DW_OP_fbreg:
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
    case DW_OP_GNU_parameter_ref:
        return push_reference(machine, op);
    case DW_OP_implicit_pointer:
    case DW_OP_GNU_implicit_pointer:
        return VALUE_OPTIMIZED_OUT;
    default:
        return machine->height ? execute_on_top(machine, op, &machine->stack[machine->height - 1])
                               : VALUE_UNSUPPORTED;
    }
}

static enum value_state run(struct machine *machine)
{
    Dwarf_Word number;
    if (expression_is_register(machine->expression, &number))
        return push_register(machine, number, 0);
    while (machine->next < machine->expression->count) {
        if (++machine->budget->steps > STEP_LIMIT)
            return VALUE_UNSUPPORTED;
        enum value_state state =
            execute(machine, &machine->expression->operations[machine->next++]);
        if (state != VALUE_KNOWN)
            return state;
    }
    return machine->height ? VALUE_KNOWN : VALUE_OPTIMIZED_OUT;
}

enum value_state evaluator_run(struct expression *expression, const struct evaluator_frame *frame,
                               struct evaluator_budget *budget, struct operand *result)
{
    struct machine machine = {frame, frame->cpu, expression, budget};
    enum value_state state = ++budget->nesting > NESTING_LIMIT ? VALUE_UNSUPPORTED : run(&machine);
    budget->nesting--;
    if (state == VALUE_KNOWN)
        *result = machine.stack[machine.height - 1];
    return state;
}

bool expression_is_register(const struct expression *expression, Dwarf_Word *number)
{
    if (expression->count != 1)
        return false;
    const Dwarf_Op *op = expression->operations;
    *number = op->atom == DW_OP_regx ? op->number : op->atom - (unsigned)DW_OP_reg0;
    return op->atom == DW_OP_regx || (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31);
}
