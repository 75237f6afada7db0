/* Making a report fit a size, for each stage of its writing. What fixes a bug least goes first, and
 * the report says what went. The crashed thread and the modules always stay. Async-signal-safe. */
#ifndef FAULTLINE_REPORT_MINIDUMP_SHRINK_H
#define FAULTLINE_REPORT_MINIDUMP_SHRINK_H

#include "report/report.h"

/* The sizes are generous estimates. */

/* Stack memory, then the mappings of data, then threads. */
uint64_t minidump_process_size(const struct report *report);
void minidump_shrink_process(struct report *report, uint64_t limit);

/* The later stages: the starts of attachments, then the outer frames of other threads. */
uint64_t minidump_additions_size(const struct report *report);
void minidump_shrink_additions(struct report *report, uint64_t limit);

#endif
