#include "analysis/variables/expression.h"

#include "analysis/variables/call_site.h"

static enum value_state evaluate(struct expression *expression, const struct activation *activation,
                                 struct evaluator_budget *budget, struct operand *result);

/* Once an epilogue has restored the frame pointer, it points into the caller's frame. Some CPUs'
 * own frame pointer equals the CFA, but then their frame holds more than a return address. */
static bool is_callers_frame_base(const struct activation *activation, uint64_t base)
{
    uint64_t cfa = activation->cfa, frame_size = cfa - activation->frame.sp;
    return cfa && (base > cfa ||
                   (base == cfa && frame_size == activation->process->report->cpu->word_size));
}

static enum value_state evaluate_frame_offset(const struct activation *activation, uint64_t offset,
                                              struct evaluator_budget *budget,
                                              struct operand *result)
{
    struct expression expression;
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    struct operand base;
    enum value_state state = expression_select(
        &expression, dwarf_attr(activation->scopes, DW_AT_frame_base, &attribute), activation);
    if (state == VALUE_KNOWN)
        state = evaluate(&expression, activation, budget, &base);
    if (state != VALUE_KNOWN)
        return state;
    if (expression_is_register(&expression, &number) &&
        is_callers_frame_base(activation, base.bits))
        return VALUE_OPTIMIZED_OUT;
    *result = operand_like(base, base.bits + offset);
    return VALUE_KNOWN;
}

static uint64_t find_call_target(Dwarf_Attribute *attribute, const struct activation *caller)
{
    struct expression target;
    struct operand address;
    /* The target must not lead on to further callers, since it is evaluated on a new budget. */
    struct activation alone = *caller;
    alone.caller = NULL;
    return expression_select(&target, attribute, &alone) == VALUE_KNOWN &&
                   expression_evaluate(&target, &alone, &address) == VALUE_KNOWN
               ? address.bits
               : 0;
}

static enum value_state evaluate_reference(const void *context, struct expression *expression,
                                           const Dwarf_Op *op, struct evaluator_budget *budget,
                                           struct operand *result)
{
    const struct activation *activation = context;
    if (op->atom == DW_OP_fbreg)
        return evaluate_frame_offset(activation, op->number, budget, result);
    Dwarf_Attribute attribute;
    struct expression passed;
    return call_site_find_value(activation, &expression->attribute, op, find_call_target,
                                &attribute) &&
                   expression_select(&passed, &attribute, activation->caller) == VALUE_KNOWN &&
                   evaluate(&passed, activation->caller, budget, result) == VALUE_KNOWN
               ? VALUE_KNOWN
               : VALUE_OPTIMIZED_OUT;
}

static bool read_memory(const void *context, uint64_t address, void *buffer, size_t size)
{
    const struct activation *activation = context;
    return process_read(activation->process, address, buffer, size);
}

static enum value_state evaluate(struct expression *expression, const struct activation *activation,
                                 struct evaluator_budget *budget, struct operand *result)
{
    struct evaluator_frame frame = {.cpu = activation->process->report->cpu,
                                    .registers = &activation->registers,
                                    .has_all_preserved = activation->has_all_preserved,
                                    .cfa = activation->cfa,
                                    .bias = activation->bias,
                                    .context = activation,
                                    .read = read_memory,
                                    .evaluate_reference = evaluate_reference};
    return evaluator_run(expression, &frame, budget, result);
}

enum value_state expression_evaluate(struct expression *expression,
                                     const struct activation *activation, struct operand *result)
{
    return evaluate(expression, activation, &(struct evaluator_budget){0}, result);
}

enum value_state expression_select(struct expression *expression, Dwarf_Attribute *attribute,
                                   const struct activation *activation)
{
    if (!attribute)
        return VALUE_OPTIMIZED_OUT;
    *expression = (struct expression){*attribute};
    int found = dwarf_getlocation_addr(attribute, activation->address, &expression->operations,
                                       &expression->count, 1);
    return found == 0 ? VALUE_OPTIMIZED_OUT : found > 0 ? VALUE_KNOWN : VALUE_UNSUPPORTED;
}
