/* SIGSEGV and SIGBUS, from the faulting address and what the memory map has there. */
#include "analysis/diagnosis/inquiry.h"

#include "analysis/diagnosis/instruction.h"
#include "analysis/runtime.h"
#include "base/macros.h"
#include "base/memory.h"

#include <elf.h>
#include <inttypes.h>
#include <signal.h>

#define NULL_REGION (64 * KIB) /* the kernel maps nothing below this by default */

static const char *access_name(enum report_access access)
{
    return access == ACCESS_READ ? "read" : access == ACCESS_WRITE ? "write" : "access";
}

static const char *access_with_preposition(enum report_access access)
{
    return access == ACCESS_READ ? "read from" : access == ACCESS_WRITE ? "write to" : "access to";
}

static void describe_mapping(const struct inquiry *inquiry, const struct report_mapping *mapping)
{
    const char *nature = mapping->permissions & MAPPING_WRITE     ? "writable data"
                         : mapping->permissions & MAPPING_EXECUTE ? "code"
                         : mapping->permissions & MAPPING_READ    ? "read-only data"
                                                                  : "an inaccessible part";
    inquiry_add_evidence(inquiry, "The address is 0x%" PRIx64 " bytes into %s of %s.",
                         inquiry->signal->address - mapping->range.start, nature,
                         mapping->path[0] ? mapping->path : "an anonymous mapping");
}

/* A call leaves its return address on top of the stack, and a return leaves its target below. */
static bool came_by_return(const struct inquiry *inquiry)
{
    const struct report *report = inquiry->report;
    const struct overwritten_return *overwritten = &inquiry->thread->thread->stack.overwritten;
    if (overwritten->detected && overwritten->found == inquiry->pc)
        return true;
    uint64_t below, top;
    if (!inquiry->registers || report->cpu->elf_machine != EM_X86_64 ||
        !inquiry_read_word(inquiry, inquiry->sp - 8, &below) || below != inquiry->pc ||
        !inquiry_read_word(inquiry, inquiry->sp, &top))
        return false;
    const struct report_mapping *mapping = report_find_mapping(report, top);
    return !mapping || !(mapping->permissions & MAPPING_EXECUTE);
}

static bool diagnose_bad_jump(const struct inquiry *inquiry, const struct report_mapping *mapping)
{
    uint64_t address = inquiry->signal->address;
    if (came_by_return(inquiry))
        return diagnose_bad_return(inquiry, address);
    if (address < NULL_REGION && !mapping)
        return inquiry_conclude(inquiry, "null-dereference",
                                "call through a null pointer (execute at address 0x%" PRIx64 ")",
                                address);
    if (mapping)
        describe_mapping(inquiry, mapping);
    return inquiry_conclude(inquiry, "bad-call",
                            "call or jump through a bad pointer, to 0x%" PRIx64 ", which is not %s",
                            address, mapping ? "executable" : "code");
}

static bool conclude_null(const struct inquiry *inquiry, enum report_access access)
{
    uint64_t address = inquiry->signal->address;
    if (address != 0)
        inquiry_add_evidence(inquiry,
                             "The offset from null is %" PRId64 ", as for a member or an element.",
                             (int64_t)address);
    return inquiry_conclude(inquiry, "null-dereference",
                            "%s through a null pointer (address 0x%" PRIx64 ")",
                            access_name(access), address);
}

static bool diagnose_unmapped(const struct inquiry *inquiry, enum report_access access)
{
    uint64_t address = inquiry->signal->address;
    struct instruction instruction;
    bool needs_instruction = address >= NULL_REGION || access == ACCESS_UNKNOWN;
    const struct memory_operand *operand =
        needs_instruction && instruction_decode(inquiry, &instruction)
            ? instruction_operand_at(&instruction, address)
            : NULL;
    if (operand && access == ACCESS_UNKNOWN)
        access = operand->access;
    /* With no code, the address may be a sender's pid: only the instruction can vouch for it. */
    if (inquiry->signal->code == 0 && !operand)
        return false;
    if (address < NULL_REGION || (operand && operand->has_null_base))
        return conclude_null(inquiry, access);
    if (inquiry->signal->code != SEGV_MAPERR && inquiry->report->mapping_count == 0)
        return false;
    const struct report_mapping *before =
        report_find_mapping(inquiry->report, address - MEMORY_PAGE);
    if (before)
        inquiry_add_evidence(inquiry, "The address is %" PRIu64 " bytes past the end of %s.",
                             address - before->range.end,
                             before->path[0] ? before->path : "an anonymous mapping");
    return inquiry_conclude(inquiry, "unmapped-address",
                            "%s unmapped memory (address 0x%" PRIx64 ")",
                            access_with_preposition(access), address);
}

static bool diagnose_protected(const struct inquiry *inquiry, const struct report_mapping *mapping)
{
    const struct report_signal *signal = inquiry->signal;
    describe_mapping(inquiry, mapping);
    if (mapping->permissions & MAPPING_WRITE)
        return false;
    if (!(mapping->permissions & MAPPING_READ))
        return inquiry_conclude(inquiry, "protected-memory",
                                "%s inaccessible memory, such as a guard page (address 0x%" PRIx64
                                ")",
                                access_with_preposition(signal->access), signal->address);
    return signal->code == SEGV_ACCERR && signal->access != ACCESS_READ &&
           inquiry_conclude(inquiry, "write-to-read-only",
                            "write to read-only memory (address 0x%" PRIx64 ")", signal->address);
}

static bool diagnose_bus_error(const struct inquiry *inquiry, const struct report_mapping *mapping)
{
    const struct report_signal *signal = inquiry->signal;
    if (signal->code == BUS_ADRALN)
        return inquiry_conclude(inquiry, "misaligned-access",
                                "misaligned memory access (address 0x%" PRIx64 ")",
                                signal->address);
    if (signal->code == BUS_MCEERR_AR || signal->code == BUS_MCEERR_AO)
        return inquiry_conclude(inquiry, "hardware-error",
                                "the hardware found a memory error (address 0x%" PRIx64 ")",
                                signal->address);
    if (signal->code != BUS_ADRERR || !mapping || mapping->path[0] != '/')
        return false;
    inquiry_add_evidence(inquiry,
                         "The kernel had no page there: the file is truncated, or its disk "
                         "is full or failing.");
    return inquiry_conclude(inquiry, "truncated-file",
                            "%s a mapped file that was cut short: %s, at offset 0x%" PRIx64,
                            access_with_preposition(signal->access), mapping->path,
                            mapping->offset + (signal->address - mapping->range.start));
}

/* There, a null or wild pointer comes from the heap's own records, or from the caller. */
static bool diagnose_allocator_fault(const struct inquiry *inquiry)
{
    if (!runtime_is_in_allocator(inquiry->thread))
        return false;
    inquiry_add_evidence(
        inquiry, "Its records were overwritten, or it was given a pointer that it had not made.");
    return inquiry_conclude(inquiry, "heap-corruption",
                            "heap corruption: a memory fault inside the allocator");
}

bool diagnose_memory_fault(const struct inquiry *inquiry)
{
    const struct report_signal *signal = inquiry->signal;
    const struct report_mapping *mapping = report_find_mapping(inquiry->report, signal->address);
    if (signal->code == SI_KERNEL)
        return diagnose_allocator_fault(inquiry) || diagnose_protection_fault(inquiry);
    if (inquiry->frames_only && signal->address != inquiry->pc)
        return signal->number == SIGSEGV && signal->code == SEGV_MAPERR &&
               signal->address < NULL_REGION &&
               inquiry_conclude(inquiry, "null-dereference", "%s through a null pointer",
                                access_name(signal->access));
    if (signal->number == SIGBUS)
        return diagnose_bus_error(inquiry, mapping);
    bool is_code = mapping && (mapping->permissions & MAPPING_EXECUTE);
    if (!is_code &&
        (signal->access == ACCESS_EXECUTE || (inquiry->has_pc && inquiry->pc == signal->address)))
        return diagnose_bad_jump(inquiry, mapping);
    if (diagnose_stack_fault(inquiry) || diagnose_allocator_fault(inquiry))
        return true;
    return mapping ? diagnose_protected(inquiry, mapping)
                   : diagnose_unmapped(inquiry, signal->access);
}
