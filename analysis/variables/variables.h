/* The arguments and locals that are in scope in a frame. */
#ifndef FAULTLINE_ANALYSIS_VARIABLES_VARIABLES_H
#define FAULTLINE_ANALYSIS_VARIABLES_VARIABLES_H

#include "analysis/variables/activation.h"
#include "analysis/variables/inspect.h"

/* Adds a scope for the frame's function and for each one inlined there. Running out of memory
 * shows in the process's arena. */
void variables_inspect(struct inspection *inspection, const struct activation *activation,
                       uint32_t frame);

#endif
