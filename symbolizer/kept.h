/* The .resolved companion, which keeps a report readable once its binaries are gone.
 *
 * It is lines of tab-separated printable fields, with numbers in hex; see docs/reading.md. */
#ifndef FAULTLINE_SYMBOLIZER_KEPT_H
#define FAULTLINE_SYMBOLIZER_KEPT_H

#include "base/macros.h"
#include "symbolizer/headline.h"
#include "symbolizer/resolver.h"

#define KEPT_MAGIC "faultline-resolved-1"
#define KEPT_SIZE_LIMIT (256 * MIB)
enum { KEPT_HEADLINE_LIMIT = 8 * HEADLINE_FIELD_LIMIT }; /* the first line ends within this */
enum { KEPT_PLACE_LIMIT = 256 };                         /* inlined functions at one address */

/* Reads the first line alone. */
bool kept_read_headline(struct arena *arena, const char *bytes, size_t size,
                        struct headline *headline);

/* Gives the resolver its locations, and the report the stacks that were walked again. A companion
 * that is damaged, too large, or of another report or version changes nothing. */
void kept_read(struct resolver *resolver, const char *bytes, size_t size);

#endif
