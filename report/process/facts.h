/* What a report says of a live process besides its modules and stacks. Async-signal-safe. */
#ifndef FAULTLINE_REPORT_PROCESS_FACTS_H
#define FAULTLINE_REPORT_PROCESS_FACTS_H

#include "base/memory.h"
#include "report/report.h"

#include <signal.h>

/* All but the kind of access, which only a signal handler's context has. */
struct report_signal process_describe_signal(const siginfo_t *info);

/* 0 stands for this process. */
void process_read_limits(struct report *report, pid_t pid);

/* What glibc printed before it aborted. `variable` is the address of its __abort_msg. */
void process_read_abort_message(struct report *report, struct memory_probe *probe,
                                uint64_t variable);

#endif
