/* Faults whose cause is found by decoding the faulting instruction. */
#include "analysis/diagnosis/rules.h"

#include "analysis/diagnosis/instruction/instruction.h"
#include "analysis/frames.h"
#include "base/macros.h"

#include <elf.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>

static bool decode_as_evidence(const struct diagnosis_context *context,
                               struct instruction *instruction)
{
    if (!instruction_decode(context, instruction))
        return false;
    add_evidence(context, "The instruction is: %s", instruction->text);
    return true;
}

/* With five levels of page tables more addresses are canonical, but those raise page faults. */
static bool is_canonical(uint64_t address)
{
    return address >> 47 == 0 || address >> 47 == 0x1ffff;
}

static bool diagnose_bad_target(const struct diagnosis_context *context,
                                const struct instruction *instruction)
{
    if (!instruction->has_value || is_canonical(instruction->value))
        return false;
    if (instruction->role == ROLE_RETURN)
        return set_bad_return(context, instruction->value);
    return instruction->role == ROLE_JUMP &&
           set_cause(context, "bad-call",
                     "call or jump through a bad pointer, to the non-canonical address 0x%" PRIx64,
                     instruction->value);
}

static bool diagnose_bad_operand(const struct diagnosis_context *context,
                                 const struct memory_operand *operand)
{
    if (!is_canonical(operand->address))
        return set_cause(context, "non-canonical-address",
                         "access through a corrupt pointer (non-canonical address 0x%" PRIx64 ")",
                         operand->address);
    return operand->size >= 16 && operand->address % operand->size != 0 &&
           set_cause(context, "misaligned-access",
                     "misaligned access: 0x%" PRIx64 " is not a multiple of %u", operand->address,
                     operand->size);
}

bool diagnose_protection_fault(const struct diagnosis_context *context)
{
    struct instruction instruction;
    if (context->signal->code == SI_KERNEL)
        add_evidence(context, "The kernel gave no address, as for a general protection fault.");
    if (!decode_as_evidence(context, &instruction))
        return false;
    for (size_t i = 0; i < instruction.memory_count; i++) {
        if (diagnose_bad_operand(context, &instruction.memory[i]))
            return true;
    }
    if (diagnose_bad_target(context, &instruction))
        return true;
    if (instruction.role == ROLE_PRIVILEGED)
        return set_cause(context, "illegal-instruction",
                         "illegal instruction: only the kernel may run it");
    return context->report->cpu->elf_machine == EM_X86_64 && !is_canonical(context->sp) &&
           set_cause(context, "bad-stack-pointer",
                     "the stack pointer is a non-canonical address (0x%" PRIx64 ")", context->sp);
}

/* x86 raises one fault for a zero divisor and for a quotient that does not fit. */
static bool diagnose_integer_division(const struct diagnosis_context *context)
{
    struct instruction instruction;
    if (!decode_as_evidence(context, &instruction) || instruction.role != ROLE_DIVIDE ||
        !instruction.has_value)
        add_evidence(context, "The divisor is not in the report. Dividing the most negative "
                              "number by -1 raises the same fault.");
    else if (instruction.value != 0)
        return set_cause(context, "division-overflow",
                         "integer division overflowed: the quotient does not fit");
    return set_cause(context, "division-by-zero", "integer division by zero");
}

/* For other tools' dumps that leave the signal's code at 0. */
static bool faulted_at_integer_division(const struct diagnosis_context *context)
{
    struct instruction instruction;
    return context->signal->address == context->pc && instruction_decode(context, &instruction) &&
           instruction.role == ROLE_DIVIDE;
}

bool diagnose_arithmetic_error(const struct diagnosis_context *context)
{
    static const char *const errors[] = {
        [FPE_INTOVF] = "integer overflow",
        [FPE_FLTOVF] = "floating-point overflow",
        [FPE_FLTUND] = "floating-point underflow",
        [FPE_FLTRES] = "inexact floating-point result",
        [FPE_FLTINV] = "invalid floating-point operation",
    };
    int code = context->signal->code;
    if (code == FPE_INTDIV || (code == 0 && faulted_at_integer_division(context)))
        return diagnose_integer_division(context);
    if (code == FPE_FLTDIV)
        return set_cause(context, "division-by-zero", "floating-point division by zero");
    return (size_t)code < COUNT(errors) && errors[code] &&
           set_cause(context, "arithmetic-error", "%s", errors[code]);
}

/* On 32-bit ARM a helper of the compiler's divides, and raises the signal itself. */
bool diagnose_software_division(const struct diagnosis_context *context)
{
    enum { SEARCHED_FRAMES = 8 };
    const struct analysis_thread *thread = context->thread;
    for (size_t i = 0;
         context->signal->number == SIGFPE && i < MIN(thread->frame_count, SEARCHED_FRAMES); i++) {
        const char *name = frame_label(context->report->arena, &thread->frames[i]);
        if (strcmp(name, "__aeabi_idiv0") == 0 || strcmp(name, "__aeabi_ldiv0") == 0)
            return set_cause(context, "division-by-zero", "integer division by zero");
    }
    const struct cpu *cpu = context->report->cpu;
    if (context->signal->number == SIGFPE && cpu && cpu->elf_machine == EM_ARM)
        add_evidence(context, "On 32-bit ARM an integer division by zero also raises SIGFPE. "
                              "Only the program's symbols can tell.");
    return false;
}

bool diagnose_illegal_instruction(const struct diagnosis_context *context)
{
    struct instruction instruction;
    bool deliberate = decode_as_evidence(context, &instruction) && instruction.role == ROLE_TRAP;
    return set_cause(context, "illegal-instruction", "illegal instruction%s",
                     deliberate ? ": a deliberate trap, such as __builtin_trap()"
                                : ", which this CPU cannot run");
}

bool diagnose_trap(const struct diagnosis_context *context)
{
    return set_cause(context, "trap", "a trap or breakpoint instruction was reached");
}
