/* Walking this process's own stacks. */
#ifndef FAULTLINE_HANDLER_WALK_LIVE_WALK_H
#define FAULTLINE_HANDLER_WALK_LIVE_WALK_H

#include "report/report.h"

/* Call it at start-up. The rest is async-signal-safe, and can use 40 KiB of stack. */
void live_walk_prepare(void);

/* Fills in each thread's stack from its registers, the crashed thread first, until the deadline on
 * CLOCK_MONOTONIC. The report must be sorted. Frames come from its arena. */
void live_walk_threads(struct report *report, uint64_t deadline);

/* Stores the pc in the registers and then its callers', and stops where it would have to guess.
 * *is_whole tells whether it reached the outermost frame. Reentrant, and never waits. */
size_t live_walk_self(const struct registers *registers, const struct cpu *cpu, uint64_t *pcs,
                      size_t capacity, bool *is_whole);

/* Like faultline_backtrace(), but it stops at the first code without CFI, such as a JIT's. So it is
 * quick enough to run inside malloc(). */
size_t live_walk_by_cfi(void **addresses, size_t capacity, bool *is_whole);

#endif
