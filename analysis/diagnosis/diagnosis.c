#include "analysis/diagnosis/diagnosis.h"

#include "analysis/diagnosis/rules.h"
#include "base/macros.h"

#include <signal.h>

/* What led to a report. */
enum event {
    NO_CRASH = 1 << 0,
    SENT_SIGNAL = 1 << 1, /* by kill(), raise() or the like */
    ABORT = 1 << 2,
    PAGE_FAULT = 1 << 3,
    PROTECTION_FAULT = 1 << 4, /* a memory fault for which the kernel gives no address */
    WITHHELD_FAULT = 1 << 5,   /* a memory fault whose address a frames-only report leaves out */
    BUS_ERROR = 1 << 6,
    ARITHMETIC_ERROR = 1 << 7,
    ILLEGAL_INSTRUCTION = 1 << 8,
    TRAP = 1 << 9,
    BAD_SYSCALL = 1 << 10,
    NO_SIGNAL = 1 << 11, /* a crash without one */
};

/* The rules for a report's event are tried in this order, until one sets the cause.
 *
 * To add a diagnosis, write a rule, declare it in rules.h, and give it a row here. Then list its
 * kind in docs/json.md, and crash a program that way in tests/system/test_diagnosis.py. */
static const struct rule {
    unsigned events;
    bool (*apply)(const struct diagnosis_context *context);
} rules[] = {
    {NO_SIGNAL | ABORT | PAGE_FAULT | PROTECTION_FAULT | WITHHELD_FAULT, diagnose_heap_error},
    {NO_CRASH | SENT_SIGNAL | ABORT, diagnose_deadlock},
    {NO_CRASH, diagnose_report_without_crash},
    {SENT_SIGNAL, diagnose_software_division},
    {SENT_SIGNAL, diagnose_sent_signal},
    {NO_SIGNAL, diagnose_sanitizer_error},
    {ABORT, diagnose_uncaught_exception},
    {ABORT | TRAP | ILLEGAL_INSTRUCTION, diagnose_fatal_message},
    {ABORT, diagnose_abort_stack},
    {PAGE_FAULT | WITHHELD_FAULT, diagnose_tag_mismatch},
    {PAGE_FAULT | WITHHELD_FAULT, diagnose_shadow_stack_fault},
    {PAGE_FAULT | BUS_ERROR | ILLEGAL_INSTRUCTION, diagnose_authentication_failure},
    {ILLEGAL_INSTRUCTION, diagnose_branch_target_fault},
    {PAGE_FAULT, diagnose_unloaded_library},
    {PAGE_FAULT | BUS_ERROR, diagnose_bad_return},
    {PAGE_FAULT, diagnose_bad_jump},
    {PAGE_FAULT, diagnose_stack_fault},
    {PAGE_FAULT | PROTECTION_FAULT, diagnose_allocator_fault},
    {PAGE_FAULT, diagnose_protected_memory},
    {PAGE_FAULT, diagnose_unmapped_memory},
    {PROTECTION_FAULT, diagnose_protection_fault},
    {WITHHELD_FAULT, diagnose_withheld_address},
    {BUS_ERROR, diagnose_bus_error},
    {ARITHMETIC_ERROR, diagnose_arithmetic_error},
    {ILLEGAL_INSTRUCTION, diagnose_illegal_instruction},
    {TRAP, diagnose_trap},
    {BAD_SYSCALL, diagnose_denied_syscall},
};

/* Other tools' dumps may leave the code at 0 for any signal, which would read as SI_USER. */
static bool was_sent(const struct report *report)
{
    const struct report_signal *signal = &report->signal;
    return signal->code < 0 ||
           (signal->code == SI_USER && (signal->sender_pid != 0 || !report->is_foreign));
}

static unsigned classify_memory_fault(const struct diagnosis_context *context)
{
    if (context->signal->code == SI_KERNEL)
        return PROTECTION_FAULT;
    if (context->frames_only && context->signal->address != context->pc)
        return WITHHELD_FAULT;
    unsigned event = context->signal->number == SIGBUS ? BUS_ERROR : PAGE_FAULT;
    /* Without its code, a protection fault looks like a fault at address 0. */
    bool is_ambiguous = context->signal->code == 0 && context->signal->address == 0;
    return is_ambiguous ? event | PROTECTION_FAULT : event;
}

/* Returns a set of events, which is empty for a signal that no rule knows. */
static unsigned classify(const struct diagnosis_context *context)
{
    int number = context->signal->number;
    if (context->report->kind != REPORT_CRASH)
        return NO_CRASH;
    if (number == 0)
        return NO_SIGNAL;
    if (was_sent(context->report))
        return context_may_be_abort(context) ? SENT_SIGNAL | ABORT : SENT_SIGNAL;
    switch (number) {
    case SIGSEGV:
    case SIGBUS:
        return classify_memory_fault(context);
    case SIGABRT:
        return ABORT;
    case SIGFPE:
        return ARITHMETIC_ERROR;
    case SIGILL:
        return ILLEGAL_INSTRUCTION;
    case SIGTRAP:
        return TRAP;
    case SIGSYS:
        return BAD_SYSCALL;
    default:
        return 0;
    }
}

static bool apply_rules(const struct diagnosis_context *context)
{
    unsigned events = classify(context);
    for (size_t i = 0; i < COUNT(rules); i++) {
        if ((rules[i].events & events) && rules[i].apply(context))
            return true;
    }
    return false;
}

static void set_unknown_cause(const struct diagnosis_context *context)
{
    if (context->signal->number == 0) {
        set_cause(context, "unknown", "the cause is unknown: the report names no signal");
        return;
    }
    context->diagnosis->subject = context_signal_name(context);
    set_cause(context, "unknown", "the cause is unknown (signal code %d)", context->signal->code);
}

struct diagnosis diagnose(const struct report *report, const struct analysis_thread *thread,
                          bool frames_only)
{
    struct diagnosis diagnosis = {.subject = ""};
    struct diagnosis_context context = context_make(&diagnosis, report, thread, frames_only);
    if (!apply_rules(&context))
        set_unknown_cause(&context);
    if (report->abort_message[0] && !diagnosis.quotes_message && !frames_only)
        add_evidence(&context, "The program's last fatal message was: %s",
                     context_fatal_message(&context));
    return diagnosis;
}
