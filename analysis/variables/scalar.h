/* Numbers, characters and enumerators as text. */
#ifndef FAULTLINE_ANALYSIS_VARIABLES_SCALAR_H
#define FAULTLINE_ANALYSIS_VARIABLES_SCALAR_H

#include "analysis/variables/object.h"

/* Appends the value of a base or enumeration type, if its state is VALUE_KNOWN. */
enum value_state scalar_append(struct text *text, const struct object *object, uint64_t offset,
                               Dwarf_Die *type);

/* The same for the lowest `width` (1 to 64) bits of a number. */
void scalar_append_bits(struct text *text, uint64_t bits, unsigned width, Dwarf_Die *type);

/* Appends bytes as a C literal between quotes, in printable UTF-8. */
void scalar_append_quoted(struct text *text, const char *bytes, size_t length, char quote);

/* Whether arrays of the type, and pointers to it, are taken for strings. */
bool scalar_is_character(Dwarf_Die *type);

#endif
