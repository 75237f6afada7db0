/* Which branch led to a fatal call, and which functions hold it. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_BRANCH_H
#define FAULTLINE_ANALYSIS_GROUPING_BRANCH_H

#include "analysis/grouping/flow.h"
#include "analysis/resolver.h"

/* Clang gives no line to a call that it has merged with others. */
static inline bool branch_is_merged_call(const struct analysis_frame *frame)
{
    return frame->file && frame->line == 0;
}

/* For a frame of the crashed thread, and a flow to its call that has a decision. It drops the
 * decisions that the report speaks against. */
struct evidence branch_find(struct resolver *resolver, const struct flow_code *code,
                            const struct analysis_frame *frame, struct flow_summary *flow);

/* For a frame that cannot return, such as that of a server's loop. Succeeds if its fatal call is in
 * an inlined function that can. */
bool branch_find_inlined(struct resolver *resolver, const struct flow_code *code,
                         const struct analysis_frame *frame, const struct flow_summary *flow,
                         struct evidence *evidence);

#endif
