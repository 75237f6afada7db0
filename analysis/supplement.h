/* Evidence that the handler records, and that for other tools' dumps takes the binaries to find. */
#ifndef FAULTLINE_ANALYSIS_SUPPLEMENT_H
#define FAULTLINE_ANALYSIS_SUPPLEMENT_H

#include "report/report.h"
#include "symbolizer/symbols.h"

/* Adds the faulting instruction, which a kernel's core leaves out with all code, and the C
 * library's abort message. Whatever cannot be had stays missing. */
void supplement_report(struct report *report, struct symbols *symbols);

#endif
