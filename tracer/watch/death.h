/* Reporting the end of a watched process. */
#ifndef FAULTLINE_TRACER_WATCH_DEATH_H
#define FAULTLINE_TRACER_WATCH_DEATH_H

#include "tracer/watch/faults.h"
#include "tracer/watch/settings.h"

struct death {
    pid_t tid; /* a thread of the process that is in a ptrace stop */
    /* Number 0 if the thread has called exit. That is reported only if a fault has led to it. */
    struct report_signal signal;
    bool is_delivered; /* the thread got the signal; if not, only its number is known */
    bool is_reported;  /* the signal says that the handler has reported the crash */
    bool is_out_of_memory;
    bool follows_child; /* a child of the process has just died by the same signal */
};

/* Stops the other threads and copies the process. A child of ours does the rest, so that the other
 * processes need not wait. Returns its pid, or 0 if there is nothing to report. The process must
 * stay stopped until that child has exited. `output_fd` is for the trace. */
pid_t death_report(const struct death *death, const struct faults *faults,
                   const struct watch_settings *settings, int output_fd);

#endif
