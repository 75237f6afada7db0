/* The objects to which a crashed thread points, for FAULTLINE_REFERENCED_MEMORY. */
#ifndef FAULTLINE_REPORT_PROCESS_REFERENCED_MEMORY_H
#define FAULTLINE_REPORT_PROCESS_REFERENCED_MEMORY_H

#include "base/memory.h"
#include "report/report.h"

/* Adds to what process_select_memory() has listed: at most 512 KiB of what the thread's registers
 * and stack point to, and of what that points to in turn. `proc` is the process's folder in /proc.
 * Async-signal-safe. */
void referenced_memory_select(struct report *report, struct memory_probe *probe, const char *proc);

#endif
