/* Telling the program's own frames from those of the language's runtime. */
#ifndef FAULTLINE_ANALYSIS_RUNTIME_H
#define FAULTLINE_ANALYSIS_RUNTIME_H

#include "analysis/frames.h"

/* Sets `is_machinery` on the innermost frames, if the thread raised its own signal or asked for
 * the report through them. */
void runtime_mark_machinery(const struct report *report, struct analysis_thread *thread);

/* False for the runtime and its headers, for machinery, and for a pc that is not in code. */
bool runtime_is_own_frame(const struct analysis_frame *frame);

/* Whether malloc(), free() or the like is among the runtime's frames at the top of the stack. */
bool runtime_is_in_allocator(const struct analysis_thread *thread);

/* The first own frame, or else the first that is not machinery, or else the first, or NULL. */
const struct analysis_frame *runtime_find_culprit(const struct analysis_thread *thread);

#endif
