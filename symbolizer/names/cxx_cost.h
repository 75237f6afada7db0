/* Whether libiberty finishes a C++ name in good time. A limit on the output stops most names that
 * expand for ever, but libiberty prints nothing while it backtracks, searches for a parameter pack
 * or expands an empty one, and a short name can make each of those exponential. */
#ifndef FAULTLINE_SYMBOLIZER_NAMES_CXX_COST_H
#define FAULTLINE_SYMBOLIZER_NAMES_CXX_COST_H

#include <stdbool.h>

struct demangle_component;

bool cxx_is_cheap_to_parse(const char *name);

/* These promise that the work between two pieces of output is bounded. The first covers parsing
 * too, and takes the DMGL_ options with which the name will be demangled. */
bool cxx_is_cheap_to_demangle(const char *name, int options);
bool cxx_is_cheap_to_print(struct demangle_component *tree);

#endif
