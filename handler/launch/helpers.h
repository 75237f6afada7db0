/* Handing a report to the programs that may allocate: the reporter here, and the uploader in
 * upload.h. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_LAUNCH_HELPERS_H
#define FAULTLINE_HANDLER_LAUNCH_HELPERS_H

#include "handler/api/settings.h"
#include "handler/launch/spawn.h"

struct helper_job {
    const struct settings *settings;
    const struct report *report;
    int dump_fd;           /* -1 if nothing was written */
    const char *dump_path; /* NULL if it is in no store */
    bool is_dying;
    bool may_print; /* the trace, and why a helper cannot start */
};

/* Has the reporter symbolize the report. Returns whether it printed the trace. */
bool helper_run_reporter(const struct helper_job *job);

/* Starts a helper and returns its pid, or else says on stderr why it cannot and returns -1. */
pid_t helper_spawn(const struct helper_job *job, const struct spawn *spawn);

/* Chooses so that a process that lives on sees no child of ours in wait(). */
enum spawn_parent helper_choose_parent(const struct helper_job *job);

#endif
