#ifndef FAULTLINE_HANDLER_CAPTURE_EXCEPTION_H
#define FAULTLINE_HANDLER_CAPTURE_EXCEPTION_H

#include "base/memory.h"
#include "report/report.h"

/* Adds the type and what() of an uncaught C++ exception, once the crashed thread has been walked.
 * It calls the application's code: run it as a guarded step. */
void exception_read(struct report *report, struct memory_probe *probe);

#endif
