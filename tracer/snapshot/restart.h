/* Hiding a ptrace stop from the thread. The kernel restarts most system calls after one, but makes
 * a few, such as epoll_wait(), fail with EINTR. */
#ifndef FAULTLINE_TRACER_SNAPSHOT_RESTART_H
#define FAULTLINE_TRACER_SNAPSHOT_RESTART_H

#include <sys/types.h>

/* If the stopped thread is leaving such a call, has the kernel restart it. A signal handler that
 * runs first still interrupts it, as it would without us. */
void restart_interrupted_call(pid_t tid);

#endif
