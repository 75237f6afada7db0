/* What the faulting instruction was doing. Operands are decoded for x86-64 and both ARMs. */
#ifndef FAULTLINE_ANALYSIS_DIAGNOSIS_INSTRUCTION_INSTRUCTION_H
#define FAULTLINE_ANALYSIS_DIAGNOSIS_INSTRUCTION_INSTRUCTION_H

#include "analysis/diagnosis/context.h"

#include <capstone.h>

enum instruction_role {
    ROLE_OTHER,
    ROLE_RETURN,
    ROLE_JUMP, /* or call */
    ROLE_DIVIDE,
    ROLE_TRAP, /* such as __builtin_trap() */
    ROLE_PRIVILEGED,
};

struct memory_operand {
    uint64_t address;
    unsigned size;
    enum report_access access;
    bool has_null_base;
};

struct instruction {
    char text[192];
    enum instruction_role role;
    struct memory_operand memory[2]; /* those whose address the registers give */
    size_t memory_count;
    bool has_value;
    uint64_t value; /* where a return or a jump goes, or the divisor */
};

/* Fails if the report lacks the code or the registers, or there is no disassembler. */
bool instruction_decode(const struct diagnosis_context *context, struct instruction *instruction);

/* The operand that covers an address, or NULL. */
const struct memory_operand *instruction_operand_at(const struct instruction *instruction,
                                                    uint64_t address);

/* The parts of instruction_decode() that depend on the CPU. */
void x86_64_read_operands(const struct diagnosis_context *context, const cs_insn *code,
                          struct instruction *instruction);
void arm_read_operands(const struct diagnosis_context *context, const cs_insn *code,
                       struct instruction *instruction);

#endif
