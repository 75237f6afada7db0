/* Choosing the memory to keep of a core that can be read only once, before any of it is seen. */
#ifndef FAULTLINE_REPORT_CORE_PLAN_H
#define FAULTLINE_REPORT_CORE_PLAN_H

#include "base/macros.h"
#include "report/core/core.h"

#define CORE_PLAN_SIZE_LIMIT (24 * MIB)

/* The part of a mapping that the core holds. */
struct core_segment {
    struct range range;
    uint64_t offset; /* in the core */
};

/* Sorted ranges that do not touch, of at most CORE_PLAN_SIZE_LIMIT bytes in all. */
struct core_plan {
    struct range *ranges; /* in the report's arena */
    size_t count;
};

/* The segments and the report's mappings must be sorted by address. If the core's notes have not
 * been read yet, any writable segment is taken for a stack. */
struct core_plan core_plan_make(const struct core *core, const struct core_segment *segments,
                                size_t count);

#endif
