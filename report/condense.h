/* Cutting a core, or another tool's minidump, down to what our own reports hold. */
#ifndef FAULTLINE_REPORT_CONDENSE_H
#define FAULTLINE_REPORT_CONDENSE_H

#include "report/report.h"

struct condense_options {
    bool keep_command_line, keep_environment;
};

/* Of the memory, keeps the inner part of each stack, the code at the fault and the code that no
 * file has. Walk the stacks first. Fails only if memory ran out. */
bool report_condense(struct report *report, struct condense_options options);

/* Zeroes what the handler erases from walked stacks. If memory runs out, the arena says so. */
void report_erase_secrets(struct report *report);

#endif
