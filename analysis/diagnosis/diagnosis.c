#include "analysis/diagnosis/diagnosis.h"

#include "analysis/diagnosis/inquiry.h"
#include "base/printable.h"

#include <signal.h>

static const char *signal_name(const struct inquiry *inquiry)
{
    const char *name = report_signal_name(inquiry->signal->number);
    return name ? name
                : printable_format(inquiry->report->arena, "signal %d", inquiry->signal->number);
}

static bool diagnose_without_crash(const struct inquiry *inquiry)
{
    static const char *const sentences[REPORT_KIND_COUNT] = {
        [REPORT_REQUESTED] = "the program asked for this report, and went on running",
        [REPORT_HANG] = "the watchdog missed a heartbeat",
        [REPORT_NO_SHUTDOWN] = "the process ended without shutdown",
    };
    const struct report *report = inquiry->report;
    if (report->kind == REPORT_NO_SHUTDOWN)
        inquiry_add_evidence(inquiry, "A kill, the OOM killer, _exit and exec all look like this.");
    return inquiry_conclude(inquiry, report_kind_name(report->kind), "%s%s%s",
                            sentences[report->kind], report->reason[0] ? ": " : "", report->reason);
}

/* Other tools' dumps may leave the code at 0, which would read as SI_USER, for any signal. */
static bool was_sent(const struct inquiry *inquiry)
{
    const struct report_signal *signal = inquiry->signal;
    return signal->code < 0 ||
           (signal->code == SI_USER && (signal->sender_pid != 0 || !inquiry->report->is_foreign));
}

static bool diagnose_sent_signal(const struct inquiry *inquiry)
{
    const struct report_signal *signal = inquiry->signal;
    const struct report *report = inquiry->report;
    const char *name = signal_name(inquiry);
    bool has_sender =
        signal->code == SI_USER || signal->code == SI_TKILL || signal->code == SI_QUEUE;
    bool known = signal->sender_pid != 0 && report->pid != 0;
    if (has_sender && known && signal->sender_pid != report->pid)
        return inquiry_conclude(inquiry, "external-signal",
                                "%s was sent by another process (pid %u, uid %u)", name,
                                signal->sender_pid, signal->sender_uid);
    if (has_sender && !known && !report->is_foreign)
        return inquiry_conclude(inquiry, "external-signal",
                                "%s was sent by another process, from outside this PID namespace",
                                name);
    if (signal->number == SIGABRT)
        return diagnose_abort(inquiry);
    if (has_sender && known)
        return inquiry_conclude(inquiry, "raised-signal",
                                "the program sent %s to itself; no instruction faulted", name);
    inquiry_add_evidence(inquiry,
                         "The signal was sent, by a sender that the report does not name.");
    return false;
}

static bool diagnose_crash(const struct inquiry *inquiry)
{
    if (was_sent(inquiry))
        return diagnose_sent_signal(inquiry);
    switch (inquiry->signal->number) {
    case SIGSEGV:
    case SIGBUS:
        return diagnose_memory_fault(inquiry);
    case SIGABRT:
        return diagnose_abort(inquiry);
    case SIGFPE:
        return diagnose_arithmetic(inquiry);
    case SIGILL:
        return diagnose_illegal_instruction(inquiry);
    case SIGTRAP:
        return inquiry_conclude(inquiry, "trap", "a trap or breakpoint instruction was reached");
    case SIGSYS:
        return diagnose_denied_syscall(inquiry);
    default:
        return false;
    }
}

static void consult_thread(struct inquiry *inquiry, const struct analysis *analysis)
{
    const struct report_thread *thread = analysis->crashed_thread->thread;
    const struct cpu *cpu = analysis->report->cpu;
    inquiry->thread = analysis->crashed_thread;
    inquiry->has_pc = thread->stack.count > 0;
    if (inquiry->has_pc)
        inquiry->pc = thread->stack.frames[0].pc;
    if (!cpu || analysis->options.frames_only || !registers_has(&thread->registers, cpu->pc) ||
        !registers_has(&thread->registers, cpu->sp))
        return;
    inquiry->registers = &thread->registers;
    inquiry->has_pc = true;
    inquiry->pc = thread->registers.value[cpu->pc];
    inquiry->sp = thread->registers.value[cpu->sp];
}

void diagnosis_make(struct analysis *analysis)
{
    static const struct report_thread no_thread;
    static const struct analysis_thread no_frames = {&no_thread};
    const struct report *report = analysis->report;
    struct inquiry inquiry = {&analysis->diagnosis, report, &report->signal, &no_frames,
                              .frames_only = analysis->options.frames_only};
    analysis->diagnosis = (struct diagnosis){.subject = ""};
    if (analysis->crashed_thread)
        consult_thread(&inquiry, analysis);

    if (report->kind != REPORT_CRASH) {
        diagnose_without_crash(&inquiry);
    } else if (report->signal.number == 0) {
        inquiry_conclude(&inquiry, "unknown", "the cause is unknown: the report names no signal");
    } else if (!diagnose_crash(&inquiry)) {
        analysis->diagnosis.subject = signal_name(&inquiry);
        inquiry_conclude(&inquiry, "unknown", "the cause is unknown (signal code %d)",
                         report->signal.code);
    }
}
