/* Whether a function lets the address of one of its local variables escape. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_ESCAPE_H
#define FAULTLINE_ANALYSIS_GROUPING_ESCAPE_H

#include "analysis/grouping/flow.h"

/* Whether the function that holds an address never takes an address in its own frame, so that no
 * callee can write there. False if that is not known, as for CPUs other than x86-64. */
bool escape_is_frame_private(const struct flow_code *code, uint64_t address);

#endif
