/* Hiding a ptrace stop from the thread. The kernel restarts most system calls after one, but makes
 * a few, such as epoll_wait(), fail with EINTR. */
#ifndef FAULTLINE_TRACER_SNAPSHOT_RESTART_H
#define FAULTLINE_TRACER_SNAPSHOT_RESTART_H

#include <stdbool.h>
#include <sys/types.h>

/* If the stopped thread is leaving such a call, has the kernel restart it. A signal handler that
 * runs first still interrupts it, as it would without us. */
void restart_interrupted_call(pid_t tid);

/* The same for a tracer that stays. A restart begins the call's timeout anew, so a stream of
 * signals could put it off for ever. We therefore follow the call until it returns, and end it once
 * it has been restarted for as long as its timeout. Returns whether to resume with PTRACE_SYSCALL.
 */
bool restart_with_deadline(pid_t tid);

/* For each stop that PTRACE_SYSCALL causes. Returns whether to resume the thread with it again. */
bool restart_follow_call(pid_t tid);

/* For a stop of any other kind. */
void restart_forget_call(pid_t tid);

#endif
