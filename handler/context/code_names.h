#ifndef FAULTLINE_HANDLER_CONTEXT_CODE_NAMES_H
#define FAULTLINE_HANDLER_CONTEXT_CODE_NAMES_H

#include "report/report.h"

/* Copies the registered ranges of generated code into the report. Async-signal-safe. */
void code_names_read(struct report *report);

#endif
