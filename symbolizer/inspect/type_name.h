/* Types as C and C++ declare them. */
#ifndef FAULTLINE_SYMBOLIZER_INSPECT_TYPE_NAME_H
#define FAULTLINE_SYMBOLIZER_INSPECT_TYPE_NAME_H

#include "base/text.h"
#include "symbolizer/symbols/die.h"

/* Appends the type of a variable or a member. */
void type_name_append(struct text *text, Dwarf_Die *variable);

#endif
