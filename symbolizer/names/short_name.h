/* The part of a function's name that every build of it has.
 *
 * A short name keeps namespaces, classes and operators: "shop::Cart::operator<". It has no return
 * type, parameters, template arguments, anonymous namespace or compiler's suffix. A lambda or a
 * closure has the name of the function that encloses it. */
#ifndef FAULTLINE_SYMBOLIZER_NAMES_SHORT_NAME_H
#define FAULTLINE_SYMBOLIZER_NAMES_SHORT_NAME_H

#include "symbolizer/names/name_builder.h"

/* These return a string in the arena, or NULL if the name is empty or memory ran out. */

/* For an ELF symbol or a linkage name, mangled or not. */
const char *short_name_from_symbol(struct arena *arena, const char *symbol);

/* For a name whose symbol is lost, as in the frames that an earlier release stored. */
const char *short_name_from_demangled(struct arena *arena, const char *name);

/* Adds all the scopes of a mangled name. */
void short_name_add_mangled(struct name_builder *builder, const char *symbol);

#endif
