/* What a report says of the machine. The handler finds it at start-up: by the time of a crash, a
 * jail may hide the distribution's name, or an upgrade have changed it. Async-signal-safe. */
#ifndef FAULTLINE_REPORT_PROCESS_MACHINE_H
#define FAULTLINE_REPORT_PROCESS_MACHINE_H

#include "report/report.h"

struct machine {
    const char *kernel, *distribution, *cpu_model; /* "" if unknown */
    unsigned cpu_count;
};

/* `root` is the process's root folder, or "" for ours. If the arena runs out, strings are NULL. */
struct machine machine_describe(struct arena *arena, const char *root, const char *cpu_model);

static inline void machine_put(const struct machine *machine, struct report *report)
{
    report->kernel = machine->kernel;
    report->distribution = machine->distribution;
    report->cpu_model = machine->cpu_model;
    report->cpu_count = machine->cpu_count;
}

#endif
