/* DWARF expressions, which libdw parses but leaves to its callers to evaluate. */
#ifndef FAULTLINE_ANALYSIS_VARIABLES_EXPRESSION_H
#define FAULTLINE_ANALYSIS_VARIABLES_EXPRESSION_H

#include "analysis/variables/activation.h"
#include "analysis/variables/inspect.h"
#include "analysis/expression/operand.h"

struct expression {
    Dwarf_Attribute attribute; /* that the operations came from */
    Dwarf_Op *operations;
    size_t count;
};

/* The expression that an attribute, which may be NULL or a location list, has in a frame. */
enum value_state expression_select(struct expression *expression, Dwarf_Attribute *attribute,
                                   const struct activation *activation);

/* Whether the expression is the name of a register, and that register's DWARF number. */
bool expression_is_register(const struct expression *expression, Dwarf_Word *number);

/* Gives the top of the stack, or the contents of the register that the expression names. */
enum value_state expression_evaluate(struct expression *expression,
                                     const struct activation *activation, struct operand *result);

#endif
