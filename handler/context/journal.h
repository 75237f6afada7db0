/* This process's annotations and breadcrumbs. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_CONTEXT_JOURNAL_H
#define FAULTLINE_HANDLER_CONTEXT_JOURNAL_H

#include "report/process/journal.h"

struct journal *journal_of_process(void);
bool journal_is_used(void); /* if not, a crash need not touch its pages */

#endif
