/* Evaluating DWARF expressions, which libdw only parses. CFI and variables both use them. */
#ifndef FAULTLINE_ANALYSIS_EXPRESSION_EVALUATOR_H
#define FAULTLINE_ANALYSIS_EXPRESSION_EVALUATOR_H

#include "analysis/expression/operand.h"
#include "analysis/expression/value_state.h"
#include "unwinder/cpu.h"

#include <elfutils/libdw.h>

struct expression {
    Dwarf_Attribute attribute; /* that the operations came from; zeroed for CFI */
    Dwarf_Op *operations;
    size_t count;
};

/* Limits the work of an expression and of all those that it refers to. Start it zeroed. */
struct evaluator_budget {
    unsigned steps, nesting;
};

/* The frame in which an expression is evaluated. */
struct evaluator_frame {
    const struct cpu *cpu;
    const struct registers *registers;
    bool has_all_preserved; /* a register that is unknown was overwritten by a callee */
    uint64_t cfa;           /* 0 if unknown */
    uint64_t bias;          /* an address in the process, minus the same in DWARF */

    const void *context;
    bool (*read)(const void *context, uint64_t address, void *buffer, size_t size);
    /* Evaluates an operation that refers to another expression: DW_OP_fbreg, an entry value or a
     * parameter reference. May be NULL. */
    enum value_state (*evaluate_reference)(const void *context, struct expression *expression,
                                           const Dwarf_Op *op, struct evaluator_budget *budget,
                                           struct operand *result);
};

/* Gives the top of the stack, or the contents of the register that the expression names. */
enum value_state evaluator_run(struct expression *expression, const struct evaluator_frame *frame,
                               struct evaluator_budget *budget, struct operand *result);

/* Whether the expression is the name of a register, and that register's DWARF number. */
bool expression_is_register(const struct expression *expression, Dwarf_Word *number);

#endif
