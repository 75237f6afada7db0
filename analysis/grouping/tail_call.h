/* Finding the jump by which a function left the stack. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_TAIL_CALL_H
#define FAULTLINE_ANALYSIS_GROUPING_TAIL_CALL_H

#include "analysis/grouping/flow.h"
#include "analysis/resolver.h"

struct tail_call {
    uint64_t addresses[2]; /* the functions that hold both were running */
    bool is_unconditional; /* it is the only way out of the callee */
    uint64_t callee;
};

/* A call went to one of `callees`, which are in `code`, but the next frame is that of `inner`.
 * Fails unless exactly one of them can have led there, and by a jump. */
bool tail_call_find(struct resolver *resolver, const struct flow_code *code,
                    const uint64_t *callees, size_t count, const struct analysis_frame *inner,
                    struct tail_call *found);

#endif
