/* Completing a core or another tool's dump with evidence that our handler would have recorded. */
#ifndef FAULTLINE_ANALYSIS_FOREIGN_H
#define FAULTLINE_ANALYSIS_FOREIGN_H

#include "report/report.h"
#include "symbolizer/symbols.h"

/* Adds the faulting instruction, since a kernel's core holds no code, and the C library's abort
 * message. Both need the binaries, and stay missing without them. */
void foreign_report_complete(struct report *report, struct symbols *symbols);

#endif
