/* Faults that the signal does not explain, and the instruction does. */
#include "analysis/diagnosis/inquiry.h"

#include "analysis/diagnosis/instruction.h"
#include "base/macros.h"

#include <elf.h>
#include <inttypes.h>
#include <signal.h>

static bool examine(const struct inquiry *inquiry, struct instruction *instruction)
{
    if (!instruction_decode(inquiry, instruction))
        return false;
    inquiry_add_evidence(inquiry, "The instruction is: %s", instruction->text);
    return true;
}

/* With five levels of page tables more addresses are canonical, but those raise page faults. */
static bool is_canonical(uint64_t address)
{
    return address >> 47 == 0 || address >> 47 == 0x1ffff;
}

static bool diagnose_bad_target(const struct inquiry *inquiry,
                                const struct instruction *instruction)
{
    if (!instruction->has_value || is_canonical(instruction->value))
        return false;
    if (instruction->role == ROLE_RETURN)
        return diagnose_bad_return(inquiry, instruction->value);
    return instruction->role == ROLE_JUMP &&
           inquiry_conclude(
               inquiry, "bad-call",
               "call or jump through a bad pointer, to the non-canonical address 0x%" PRIx64,
               instruction->value);
}

static bool diagnose_bad_operand(const struct inquiry *inquiry,
                                 const struct memory_operand *operand)
{
    if (!is_canonical(operand->address))
        return inquiry_conclude(inquiry, "non-canonical-address",
                                "access through a corrupt pointer (non-canonical address 0x%" PRIx64
                                ")",
                                operand->address);
    return operand->size >= 16 && operand->address % operand->size != 0 &&
           inquiry_conclude(inquiry, "misaligned-access",
                            "misaligned access: 0x%" PRIx64 " is not a multiple of %u",
                            operand->address, operand->size);
}

bool diagnose_protection_fault(const struct inquiry *inquiry)
{
    struct instruction instruction;
    inquiry_add_evidence(inquiry, "The kernel gave no address, as for a general protection fault.");
    if (!examine(inquiry, &instruction))
        return false;
    for (size_t i = 0; i < instruction.memory_count; i++) {
        if (diagnose_bad_operand(inquiry, &instruction.memory[i]))
            return true;
    }
    if (diagnose_bad_target(inquiry, &instruction))
        return true;
    if (instruction.role == ROLE_PRIVILEGED)
        return inquiry_conclude(inquiry, "illegal-instruction",
                                "illegal instruction: only the kernel may run it");
    return inquiry->report->cpu->elf_machine == EM_X86_64 && !is_canonical(inquiry->sp) &&
           inquiry_conclude(inquiry, "bad-stack-pointer",
                            "the stack pointer is a non-canonical address (0x%" PRIx64 ")",
                            inquiry->sp);
}

/* x86 raises one fault for a zero divisor and for a quotient that does not fit. */
static bool diagnose_integer_division(const struct inquiry *inquiry)
{
    struct instruction instruction;
    if (!examine(inquiry, &instruction) || instruction.role != ROLE_DIVIDE ||
        !instruction.has_value)
        inquiry_add_evidence(inquiry,
                             "The divisor is not in the report. Dividing the most negative "
                             "number by -1 raises the same fault.");
    else if (instruction.value != 0)
        return inquiry_conclude(inquiry, "division-overflow",
                                "integer division overflowed: the quotient does not fit");
    return inquiry_conclude(inquiry, "division-by-zero", "integer division by zero");
}

bool diagnose_arithmetic(const struct inquiry *inquiry)
{
    static const char *const errors[] = {
        [FPE_INTOVF] = "integer overflow",
        [FPE_FLTOVF] = "floating-point overflow",
        [FPE_FLTUND] = "floating-point underflow",
        [FPE_FLTRES] = "inexact floating-point result",
        [FPE_FLTINV] = "invalid floating-point operation",
    };
    int code = inquiry->signal->code;
    if (code == FPE_INTDIV)
        return diagnose_integer_division(inquiry);
    if (code == FPE_FLTDIV)
        return inquiry_conclude(inquiry, "division-by-zero", "floating-point division by zero");
    return (size_t)code < COUNT(errors) && errors[code] &&
           inquiry_conclude(inquiry, "arithmetic-error", "%s", errors[code]);
}

bool diagnose_illegal_instruction(const struct inquiry *inquiry)
{
    struct instruction instruction;
    bool deliberate = examine(inquiry, &instruction) && instruction.role == ROLE_TRAP;
    return inquiry_conclude(inquiry, "illegal-instruction", "illegal instruction%s",
                            deliberate ? ": a deliberate trap, as __builtin_trap() places"
                                       : ", which this CPU cannot run");
}
