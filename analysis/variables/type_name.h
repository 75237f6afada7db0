/* Types as C and C++ declare them. */
#ifndef FAULTLINE_ANALYSIS_VARIABLES_TYPE_NAME_H
#define FAULTLINE_ANALYSIS_VARIABLES_TYPE_NAME_H

#include "base/text.h"
#include "symbolizer/dwarf/die.h"

/* Appends the type of a variable or a member. */
void type_name_append(struct text *text, Dwarf_Die *variable);

#endif
