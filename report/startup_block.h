/* What the kernel puts at the top of the main stack: argc, argv, envp, the auxiliary vector, and
 * above them their strings. */
#ifndef FAULTLINE_REPORT_STARTUP_BLOCK_H
#define FAULTLINE_REPORT_STARTUP_BLOCK_H

#include "report/report.h"

/* An address in the auxiliary vector, and so below the strings, or 0 if `stack` holds none. */
uint64_t startup_block_find(const struct report *report, struct range stack);

/* Fills in the command line and the environment from the main thread's stack, where the report has
 * neither and the stack was captured that far. */
void startup_block_read(struct report *report);

#endif
