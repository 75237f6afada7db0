/* Faults from a CPU's own defences: memory tags, branch targets, signed pointers and shadow stacks.
 */
#include "analysis/diagnosis/rules.h"

#include "analysis/diagnosis/instruction/instruction.h"
#include "base/bytes.h"
#include "base/macros.h"

#include <elf.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>

/* Codes of SIGSEGV that older C libraries do not define. */
enum { ASYNC_TAG_ERROR = 8, SYNC_TAG_ERROR = 9, CONTROL_PROTECTION_ERROR = 10 };

enum { AARCH64_LR = 30, AARCH64_PSTATE = 33, PSTATE_BRANCH_TYPE = 3 << 10 };
#define AARCH64_ADDRESS_BITS (UINT64_MAX >> 16)

static bool has_segv_code(const struct diagnosis_context *context, int code)
{
    return context->signal->number == SIGSEGV && context->signal->code == code;
}

static bool read_aarch64_register(const struct diagnosis_context *context, unsigned index,
                                  uint64_t *value)
{
    if (!context->registers || context->report->cpu->elf_machine != EM_AARCH64 ||
        !registers_has(context->registers, index))
        return false;
    *value = context->registers->value[index];
    return true;
}

bool diagnose_tag_mismatch(const struct diagnosis_context *context)
{
    bool is_late = has_segv_code(context, ASYNC_TAG_ERROR);
    if (!is_late && !has_segv_code(context, SYNC_TAG_ERROR))
        return false;
    add_evidence(
        context,
        "A pointer's tag differed from its memory's, as after an overflow or a use after free.");
    if (is_late) {
        add_evidence(
            context,
            "The access came some time before this stack. Synchronous MTE would stop at it.");
        return set_cause(context, "memory-tag-mismatch",
                         "memory tag mismatch, reported asynchronously");
    }
    return context->frames_only
               ? set_cause(context, "memory-tag-mismatch", "memory tag mismatch")
               : set_cause(context, "memory-tag-mismatch",
                           "memory tag mismatch (address 0x%" PRIx64 ")", context->signal->address);
}

bool diagnose_shadow_stack_fault(const struct diagnosis_context *context)
{
    if (!has_segv_code(context, CONTROL_PROTECTION_ERROR))
        return false;
    struct instruction instruction;
    if (instruction_decode(context, &instruction) && instruction.role == ROLE_RETURN &&
        instruction.has_value)
        add_evidence(context, "The function was about to return to 0x%" PRIx64 ".",
                     instruction.value);
    return set_cause(context, "stack-smashing",
                     "stack smashing: a return address differs from its copy on the shadow stack");
}

/* The CPU still records the kind of the indirect branch that it has just taken. An instruction that
 * does not decode may instead be the fault itself. */
bool diagnose_branch_target_fault(const struct diagnosis_context *context)
{
    uint64_t pstate;
    struct instruction instruction;
    if (!read_aarch64_register(context, AARCH64_PSTATE, &pstate) ||
        !(pstate & PSTATE_BRANCH_TYPE) || !instruction_decode(context, &instruction) ||
        strncmp(instruction.text, "udf", 3) == 0)
        return false;
    add_evidence(context, "The instruction there is: %s", instruction.text);
    add_evidence(context,
                 "The pointer is corrupt, or this code was built without -mbranch-protection.");
    return set_cause(context, "bad-call",
                     "branch target violation (BTI): an indirect call or jump to 0x%" PRIx64
                     ", which is not a landing pad",
                     context->pc);
}

/* Newer CPUs fault at the instruction that checks the return address. */
static bool faulted_at_return_check(const struct diagnosis_context *context)
{
    static const uint32_t checks[] = {0xd50323bf, 0xd50323ff, 0xd65f0bff,
                                      0xd65f0fff}; /* autiasp, autibsp, retaa, retab */
    uint8_t bytes[4];
    if (context->signal->number != SIGILL ||
        !report_read_memory(context->report, context->pc, bytes, sizeof bytes))
        return false;
    for (size_t i = 0; i < COUNT(checks); i++) {
        if (bytes_load(bytes, sizeof bytes, false) == checks[i])
            return context->signal->code == ILL_ILLOPN;
    }
    return false;
}

/* Older ones put an error code in the address, and fault on returning to it. */
static bool returned_to_failed_address(const struct diagnosis_context *context, uint64_t link)
{
    enum { KEY_A_ERROR = 0x20, KEY_B_ERROR = 0x40 };
    uint64_t code = context->pc >> 48 & 0xff;
    return (code == KEY_A_ERROR || code == KEY_B_ERROR) &&
           ((context->pc ^ link) & AARCH64_ADDRESS_BITS) == 0;
}

bool diagnose_authentication_failure(const struct diagnosis_context *context)
{
    uint64_t link;
    return read_aarch64_register(context, AARCH64_LR, &link) &&
           (faulted_at_return_check(context) || returned_to_failed_address(context, link)) &&
           set_cause(context, "stack-smashing",
                     "stack smashing: a return address (0x%" PRIx64
                     ") failed pointer authentication (PAC)",
                     link & AARCH64_ADDRESS_BITS);
}
