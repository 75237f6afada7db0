/* A report as text, for comparing two of them. */
#ifndef FAULTLINE_TESTS_SUPPORT_DESCRIBE_H
#define FAULTLINE_TESTS_SUPPORT_DESCRIBE_H

#include "report/report.h"

/* Spells out every field that a minidump stores. The caller frees it. */
char *describe_report(const struct report *report);

/* Writes a report as a minidump, and loads that. Aborts if either fails. */
struct report *rewrite_report(const struct report *report);

#endif
