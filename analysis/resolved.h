/* The .resolved companion, which holds a report's resolved frames so that it stays readable once
 * its binaries are gone.
 *
 * It is lines of tab-separated printable fields, with numbers in hex; see docs/format.md. */
#ifndef FAULTLINE_ANALYSIS_RESOLVED_H
#define FAULTLINE_ANALYSIS_RESOLVED_H

#include "analysis/resolver.h"
#include "base/macros.h"

#define RESOLVED_SIZE_LIMIT (256 * MIB)
enum { RESOLVED_INLINE_LIMIT = 256 }; /* inlined functions at one address */

/* Gives the resolver its locations, and the report the stacks that were walked again. A companion
 * that is damaged, too large, or of another report or version changes nothing. */
void resolved_read(struct resolver *resolver, const char *bytes, size_t size);

#endif
