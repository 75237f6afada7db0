/* Walking the threads of a stored report, with the ELF files that can be found. */
#ifndef FAULTLINE_ANALYSIS_WALK_OFFLINE_WALK_H
#define FAULTLINE_ANALYSIS_WALK_OFFLINE_WALK_H

#include "report/report.h"
#include "symbolizer/symbols.h"

/* Gives every thread a stack and a stop reason. A stack that is already certain is kept, and no
 * file is opened for it. Any other is replaced only by a better one. Frames come from the report's
 * arena. Fails only if memory ran out. */
bool offline_walk_threads(struct report *report, struct symbols *symbols);

#endif
