/* The part of a function's name that every build of it has. */
#ifndef FAULTLINE_ANALYSIS_GROUPING_STABLE_NAME_H
#define FAULTLINE_ANALYSIS_GROUPING_STABLE_NAME_H

enum { STABLE_NAME_SIZE = 512 };

/* Drops clone suffixes, Rust's hash, and C++ return types, parameters and template arguments. A
 * C++ function that has no linkage loses its scopes too, as it does where gcc has inlined it.
 * The result lies in `buffer`. */
const char *stable_name(const char *name, char buffer[STABLE_NAME_SIZE]);

#endif
