/* The functions, inlined or not, that hold two addresses of one module. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_SHARED_FUNCTIONS_H
#define FAULTLINE_ANALYSIS_GROUPING_SHARED_FUNCTIONS_H

#include "analysis/resolver.h"

/* The functions at `address`, from the innermost that is also at `other`, and at least the
 * outermost. Code that has no line may be part of any function. None if memory ran out. */
struct analysis_thread shared_functions_find(struct resolver *resolver, uint64_t address,
                                             uint64_t other);

#endif
