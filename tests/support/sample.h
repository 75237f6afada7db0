#ifndef FAULTLINE_TESTS_SUPPORT_SAMPLE_H
#define FAULTLINE_TESTS_SUPPORT_SAMPLE_H

#include "base/file.h"
#include "report/report.h"

/* Makes a small crash with every kind of field. The CPU may be NULL. */
void sample_fill(struct report *report, struct arena *arena, const struct cpu *cpu);

/* The report as a minidump, to be unmapped by the caller. */
struct file_view sample_write(const struct report *report);

#endif
