/* What a ptrace stop means, and how the thread goes on from it as if it had not been traced. */
#ifndef FAULTLINE_TRACER_WATCH_STOPS_H
#define FAULTLINE_TRACER_WATCH_STOPS_H

#include "tracer/watch/death.h"

/* `status` is from waitpid(). Fills in `death` and returns true if the process is about to end by a
 * fault or a kill, or perhaps because of one. A fault that goes to a handler is added to `faults`.
 */
bool stop_is_death(pid_t tid, int status, struct faults *faults, struct death *death);

bool stop_is_exec(int status);
void stop_resume(pid_t tid, int status);

#endif
