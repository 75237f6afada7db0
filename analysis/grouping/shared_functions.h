/* The functions, inlined or not, that hold two addresses of one module. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_SHARED_FUNCTIONS_H
#define FAULTLINE_ANALYSIS_GROUPING_SHARED_FUNCTIONS_H

#include "analysis/resolver.h"

/* Innermost first. None if memory ran out. */
struct analysis_thread shared_functions_at(struct resolver *resolver, uint64_t address);

/* The functions of `one`, from the innermost that is also in `other`, and at least the outermost.
 * Code that has no line may be part of any function. */
struct analysis_thread shared_functions_select(struct analysis_thread one,
                                               struct analysis_thread other);

/* The same for two addresses, but also without the functions in between that hold only one. */
struct analysis_thread shared_functions_find(struct resolver *resolver, uint64_t address,
                                             uint64_t other);

/* The innermost of these that is the program's own, alone; or none. */
struct analysis_thread shared_functions_first_own(struct analysis_thread functions);

/* How many of the first also hold the other address. */
size_t shared_functions_count(struct analysis_thread one, struct analysis_thread other);

#endif
