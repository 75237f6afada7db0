/* Telling a program's own assertion functions from those that hold a condition themselves. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_CHECK_H
#define FAULTLINE_ANALYSIS_GROUPING_CHECK_H

#include "analysis/grouping/flow.h"

enum check_verdict {
    CHECK_UNKNOWN,
    CHECK_ASSERTION, /* it takes a bool, returns nothing, and only fails or returns; x86-64 only */
    CHECK_METHOD,    /* it has an object, and is given no condition */
};

/* For a function that holds `address`, which is part of one of the flow's decisions. It is inlined
 * `depth` levels deep there. */
enum check_verdict check_judge(const struct flow_code *code, const struct flow_summary *flow,
                               uint64_t address, size_t depth);

#endif
