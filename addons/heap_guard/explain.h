/* Decides whether a crash came from a block of glibc's that had been freed, and by whom. It names
 * nobody on a guess. */
#ifndef FAULTLINE_ADDONS_HEAP_GUARD_EXPLAIN_H
#define FAULTLINE_ADDONS_HEAP_GUARD_EXPLAIN_H

#include "report/heap_guard.h"

/* Learns the mark that glibc leaves in a freed block. Call it while nothing is sampled. */
void explain_prepare(void);

/* Implements struct heap_guard. */
bool explain_crash(const struct heap_crash *crash, struct heap_finding *finding);

#endif
