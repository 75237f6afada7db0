/* Arguments that a function no longer holds, but that its caller can still compute. */
#ifndef FAULTLINE_ANALYSIS_VARIABLES_CALL_SITE_H
#define FAULTLINE_ANALYSIS_VARIABLES_CALL_SITE_H

#include "analysis/variables/activation.h"

/* Evaluates an indirect call's DW_AT_call_target, which may be NULL. Returns 0 if it is unknown. */
typedef uint64_t call_target_finder(Dwarf_Attribute *attribute, const struct activation *caller);

/* For an entry value or a parameter reference in one of the callee's attributes, finds what to
 * evaluate in callee->caller. Fails unless that frame's call certainly is what began the callee,
 * with no tail call in between. */
bool call_site_find_value(const struct activation *callee, Dwarf_Attribute *attribute,
                          const Dwarf_Op *op, call_target_finder *find_target,
                          Dwarf_Attribute *value);

#endif
