/* Getting the other threads' registers without ptrace: each is parked by a signal and publishes its
 * own. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_THREADS_THREADS_H
#define FAULTLINE_HANDLER_THREADS_THREADS_H

#include "report/report.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>

enum { THREAD_NAME_SIZE = 16 };

enum parking { PARK_NONE, PARK_RUNNING, PARK_ALL };

struct thread_request {
    enum parking parking;
    pid_t subject_tid;              /* becomes report->crashed_thread */
    struct registers own_registers; /* of a caller that is still on the stack */
};

/* Lists the threads with their names, registers and stack tops. Those that it parks stay parked
 * until threads_resume(). */
void threads_capture(struct report *report, const struct thread_request *request);

/* In a new thread's first function. Its thread-local variables, which lie above, are then left out
 * of reports. */
void threads_note_stack_top(const void *frame);

void threads_resume(void);

#endif
