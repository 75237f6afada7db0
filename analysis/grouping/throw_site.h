/* Finding a `throw` whose stack is gone, from the exception's message.
 *
 * A message that is a string literal has an address, which the code that throws it loads just
 * before. Only x86-64 code is searched. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_THROW_SITE_H
#define FAULTLINE_ANALYSIS_GROUPING_THROW_SITE_H

#include "analysis/grouping/flow.h"
#include "analysis/resolver.h"

/* Gives an address in the instruction that loads the report's message, and the call that throws.
 * Fails unless exactly one function of the module throws that literal. */
bool throw_site_find(struct resolver *resolver, const struct flow_code *code,
                     uint64_t addresses[2]);

#endif
