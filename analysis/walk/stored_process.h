/* A stored report and its modules' files, as a target for the walker. */
#ifndef FAULTLINE_ANALYSIS_WALK_STORED_PROCESS_H
#define FAULTLINE_ANALYSIS_WALK_STORED_PROCESS_H

#include "report/report.h"
#include "symbolizer/symbols.h"
#include "unwinder/walk.h"

/* The target's `read` gives captured memory, or else the code in a module's file. A cursor on it
 * knows only the registers that were recovered, and a frame's CFA is its caller's sp.
 *
 * The report must have a CPU. It and `symbols` must outlive the target. Returns NULL if memory
 * ran out.
 */
struct walk_target *stored_process_open(const struct report *report, struct symbols *symbols);
void stored_process_close(struct walk_target *target); /* accepts NULL */

#endif
