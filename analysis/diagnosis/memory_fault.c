/* SIGSEGV and SIGBUS, from the faulting address and what the memory map has there. */
#include "analysis/diagnosis/rules.h"

#include "analysis/diagnosis/instruction/instruction.h"
#include "analysis/runtime.h"
#include "base/macros.h"
#include "base/memory.h"

#include <inttypes.h>
#include <signal.h>

#define NULL_REGION (64 * KIB) /* the kernel maps nothing below this by default */

static const char *access_with_preposition(enum report_access access)
{
    return access == ACCESS_READ ? "read from" : access == ACCESS_WRITE ? "write to" : "access to";
}

static const struct report_mapping *fault_mapping(const struct diagnosis_context *context)
{
    return report_find_mapping(context->report, context->signal->address);
}

static void describe_mapping(const struct diagnosis_context *context,
                             const struct report_mapping *mapping)
{
    const char *contents = mapping->permissions & MAPPING_WRITE     ? "writable data"
                           : mapping->permissions & MAPPING_EXECUTE ? "code"
                           : mapping->permissions & MAPPING_READ    ? "read-only data"
                                                                    : "an inaccessible part";
    add_evidence(context, "The address is 0x%" PRIx64 " bytes into %s of %s.",
                 context->signal->address - mapping->range.start, contents,
                 mapping->path[0] ? mapping->path : "an anonymous mapping");
}

bool diagnose_bad_jump(const struct diagnosis_context *context)
{
    const struct report_mapping *mapping = fault_mapping(context);
    uint64_t address = context->signal->address;
    if (!context_jumped_outside_code(context))
        return false;
    if (address < NULL_REGION && !mapping)
        return set_cause(context, "null-dereference",
                         "call through a null pointer (execute at address 0x%" PRIx64 ")", address);
    if (mapping)
        describe_mapping(context, mapping);
    return set_cause(context, "bad-call",
                     "call or jump through a bad pointer, to 0x%" PRIx64 ", which is not %s",
                     address, mapping ? "executable" : "code");
}

static bool set_null_dereference(const struct diagnosis_context *context, enum report_access access)
{
    uint64_t address = context->signal->address;
    if (address != 0)
        add_evidence(context, "The offset from null is %" PRId64 ", as for a member or an element.",
                     (int64_t)address);
    return set_cause(context, "null-dereference",
                     "%s through a null pointer (address 0x%" PRIx64 ")", access_name(access),
                     address);
}

bool diagnose_unmapped_memory(const struct diagnosis_context *context)
{
    if (fault_mapping(context))
        return false;
    enum report_access access = context->signal->access;
    uint64_t address = context->signal->address;
    struct instruction instruction;
    bool needs_instruction = address >= NULL_REGION || access == ACCESS_UNKNOWN;
    const struct memory_operand *operand =
        needs_instruction && instruction_decode(context, &instruction)
            ? instruction_operand_at(&instruction, address)
            : NULL;
    if (operand && access == ACCESS_UNKNOWN)
        access = operand->access;
    /* With no signal code, the address may be a sender's pid, so the instruction must confirm it.
     */
    if (context->signal->code == 0 && !operand)
        return false;
    if (address < NULL_REGION || (operand && operand->has_null_base))
        return set_null_dereference(context, access);
    if (context->signal->code != SEGV_MAPERR && context->report->mapping_count == 0)
        return false;
    const struct report_mapping *before =
        report_find_mapping(context->report, address - MEMORY_PAGE);
    if (before)
        add_evidence(context, "The address is %" PRIu64 " bytes past the end of %s.",
                     address - before->range.end,
                     before->path[0] ? before->path : "an anonymous mapping");
    return set_cause(context, "unmapped-address", "%s unmapped memory (address 0x%" PRIx64 ")",
                     access_with_preposition(access), address);
}

bool diagnose_protected_memory(const struct diagnosis_context *context)
{
    const struct report_mapping *mapping = fault_mapping(context);
    const struct report_signal *signal = context->signal;
    if (!mapping)
        return false;
    if (context_hit_guard_region(context)) {
        add_evidence(context, "The memory map shows the address as usable, but the kernel had no "
                              "page there, as after MADV_GUARD_INSTALL.");
        return set_cause(context, "protected-memory", "%s a guard region (address 0x%" PRIx64 ")",
                         access_with_preposition(signal->access), signal->address);
    }
    describe_mapping(context, mapping);
    if (mapping->permissions & MAPPING_WRITE)
        return false;
    if (!(mapping->permissions & MAPPING_READ))
        return set_cause(context, "protected-memory",
                         "%s inaccessible memory, such as a guard page (address 0x%" PRIx64 ")",
                         access_with_preposition(signal->access), signal->address);
    /* Only a write faults on readable memory, so a dump without a signal code shows it too. */
    return (signal->code == SEGV_ACCERR || signal->code == 0) && signal->access != ACCESS_READ &&
           set_cause(context, "write-to-read-only",
                     "write to read-only memory (address 0x%" PRIx64 ")", signal->address);
}

bool diagnose_bus_error(const struct diagnosis_context *context)
{
    const struct report_mapping *mapping = fault_mapping(context);
    const struct report_signal *signal = context->signal;
    if (signal->code == BUS_ADRALN)
        return set_cause(context, "misaligned-access",
                         "misaligned memory access (address 0x%" PRIx64 ")", signal->address);
    if (signal->code == BUS_MCEERR_AR || signal->code == BUS_MCEERR_AO)
        return set_cause(context, "hardware-error",
                         "the hardware found a memory error (address 0x%" PRIx64 ")",
                         signal->address);
    if ((signal->code != BUS_ADRERR && signal->code != 0) || !mapping || mapping->path[0] != '/')
        return false;
    add_evidence(context, "The kernel had no page there: the file is truncated, or its disk "
                          "is full or failing.");
    return set_cause(context, "truncated-file",
                     "%s a mapped file that was truncated: %s, at offset 0x%" PRIx64,
                     access_with_preposition(signal->access), mapping->path,
                     mapping->offset + (signal->address - mapping->range.start));
}

/* Inside the allocator, a bad pointer comes from the heap's metadata or from the caller. */
bool diagnose_allocator_fault(const struct diagnosis_context *context)
{
    if (!runtime_is_in_allocator(context->thread))
        return false;
    add_evidence(
        context,
        "The heap's metadata was overwritten, or the pointer did not come from the allocator.");
    return set_cause(context, "heap-corruption",
                     "heap corruption: a memory fault inside the allocator");
}

bool diagnose_withheld_address(const struct diagnosis_context *context)
{
    const struct report_signal *signal = context->signal;
    return signal->number == SIGSEGV && signal->code == SEGV_MAPERR &&
           signal->address < NULL_REGION &&
           set_cause(context, "null-dereference", "%s through a null pointer",
                     access_name(signal->access));
}
