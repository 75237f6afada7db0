/* Reports in which no instruction faulted. */
#include "analysis/diagnosis/rules.h"

#include <signal.h>

bool diagnose_report_without_crash(const struct diagnosis_context *context)
{
    static const char *const messages[REPORT_KIND_COUNT] = {
        [REPORT_REQUESTED] = "the program asked for this report, and went on running",
        [REPORT_HANG] = "the watchdog missed a heartbeat",
        [REPORT_NO_SHUTDOWN] = "the process ended without shutdown",
    };
    const struct report *report = context->report;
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
