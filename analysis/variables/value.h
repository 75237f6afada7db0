/* A variable's value as one line of text. */
#ifndef FAULTLINE_ANALYSIS_VARIABLES_VALUE_H
#define FAULTLINE_ANALYSIS_VARIABLES_VALUE_H

#include "analysis/variables/object.h"

/* Past these, "..." stands for the rest. */
enum {
    VALUE_DEPTH_LIMIT = 4,    /* structures and arrays within each other */
    VALUE_ELEMENT_LIMIT = 16, /* of an array */
    VALUE_STRING_LIMIT = 200, /* bytes */
    VALUE_LENGTH_LIMIT = 400, /* of text, after which no member or element is begun */
};
enum { VALUE_TEXT_SIZE = 2048 };

/* Appends the value, or what stands in for it. A structure is known if any member is. */
enum value_state value_append(struct text *text, const struct activation *activation,
                              Dwarf_Die *variable);

#endif
