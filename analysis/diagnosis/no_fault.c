/* Reports in which no instruction faulted. */
#include "analysis/diagnosis/rules.h"

#include "base/macros.h"

#include <inttypes.h>
#include <signal.h>

static bool diagnose_kill(const struct diagnosis_context *context)
{
    const struct report *report = context->report;
    if (report->resident_size > 0)
        add_evidence(context, "It had %" PRIu64 " MiB of memory in use.",
                     (report->resident_size - 1) / MIB + 1);
    if (!report->is_out_of_memory)
        return set_cause(context, "killed",
                         "the process was killed, and the kernel does not say by whom");
    add_evidence(context, "Its cgroup's count of OOM kills rose at that moment.");
    return set_cause(context, "out-of-memory", "out of memory: the kernel's OOM killer ended it");
}

bool diagnose_report_without_crash(const struct diagnosis_context *context)
{
    static const char *const messages[REPORT_KIND_COUNT] = {
        [REPORT_REQUESTED] = "this report was asked for, and the program went on running",
        [REPORT_HANG] = "the watchdog missed a heartbeat",
        [REPORT_NO_SHUTDOWN] = "the process ended without shutdown",
    };
    const struct report *report = context->report;
    if (report->kind == REPORT_KILLED)
        return diagnose_kill(context);
    if (report->kind == REPORT_NO_SHUTDOWN)
        add_evidence(context, "A kill, the OOM killer, _exit and exec all look like this.");
    return set_cause(context, report_kind_name(report->kind), "%s%s%s", messages[report->kind],
                     report->reason[0] ? ": " : "", report->reason);
}

bool diagnose_sent_signal(const struct diagnosis_context *context)
{
    const struct report_signal *signal = context->signal;
    const struct report *report = context->report;
    const char *name = context_signal_name(context);
    bool has_sender =
        signal->code == SI_USER || signal->code == SI_TKILL || signal->code == SI_QUEUE;
    bool knows_sender = has_sender && signal->sender_pid != 0 && report->pid != 0;
    if (knows_sender && signal->sender_pid != report->pid)
        return set_cause(context, "external-signal",
                         "%s was sent by another process (pid %u, uid %u)", name,
                         signal->sender_pid, signal->sender_uid);
    if (has_sender && !knows_sender && !report->is_foreign)
        return set_cause(context, "external-signal",
                         "%s was sent by another process, from outside this PID namespace", name);
    if (context_may_be_abort(context))
        return false; /* later rules say why the program aborted */
    if (knows_sender)
        return set_cause(context, "raised-signal",
                         "the program sent %s to itself; no instruction faulted", name);
    add_evidence(context, "The signal was sent, but the report does not name the sender.");
    return false;
}
