/* Counting the open descriptors, and taking some back from a dying process that has none left.
 * Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_CAPTURE_DESCRIPTORS_H
#define FAULTLINE_HANDLER_CAPTURE_DESCRIPTORS_H

#include "report/report.h"

void descriptors_count(struct report *report);

/* Closes the highest ones if too few are free to store a report. Count them first. */
void descriptors_make_room(struct report *report);

#endif
