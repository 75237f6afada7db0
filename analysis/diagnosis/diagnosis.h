/* Finds the likely cause of a report. To add a cause, see the table of rules in diagnosis.c. */
#ifndef FAULTLINE_ANALYSIS_DIAGNOSIS_DIAGNOSIS_H
#define FAULTLINE_ANALYSIS_DIAGNOSIS_DIAGNOSIS_H

#include "analysis/diagnosis/result.h"
#include "report/report.h"

struct analysis_thread;

/* `thread` is the crashed thread with its frames named, or NULL. With `frames_only`, the result
 * holds nothing that comes from memory or registers. A cause that the report does not show is
 * "unknown". The strings are printable, and live in the report's arena. */
struct diagnosis diagnose(const struct report *report, const struct analysis_thread *thread,
                          bool frames_only);

#endif
