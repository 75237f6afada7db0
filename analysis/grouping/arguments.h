/* Which of several branches led to a fatal call.
 *
 * Compilers merge calls of one fatal function, and with them their lines. Each path still loads its
 * own message or location first, and the callees leave that address on the stack. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_ARGUMENTS_H
#define FAULTLINE_ANALYSIS_GROUPING_ARGUMENTS_H

#include "analysis/grouping/flow.h"

/* Drops the decisions whose arguments fit the callees of `frame`, in the crashed thread, less well
 * than another's. Returns the instruction that loads one of those of the first that is left, or 0
 * if none was dropped. */
uint64_t arguments_narrow_decisions(const struct flow_code *code, const struct report *report,
                                    const struct frame *frame, struct flow_summary *flow);

#endif
