/* Evaluating the DWARF expressions of a frame's variables. */
#ifndef FAULTLINE_ANALYSIS_VARIABLES_EXPRESSION_H
#define FAULTLINE_ANALYSIS_VARIABLES_EXPRESSION_H

#include "analysis/expression/evaluator.h"
#include "analysis/variables/activation.h"
#include "analysis/variables/inspect.h"

/* The expression that an attribute, which may be NULL or a location list, has in a frame. */
enum value_state expression_select(struct expression *expression, Dwarf_Attribute *attribute,
                                   const struct activation *activation);

/* Gives the top of the stack, or the contents of the register that the expression names. */
enum value_state expression_evaluate(struct expression *expression,
                                     const struct activation *activation, struct operand *result);

#endif
