/* C++ and Rust names as their authors wrote them. */
#ifndef FAULTLINE_SYMBOLIZER_DEMANGLE_H
#define FAULTLINE_SYMBOLIZER_DEMANGLE_H

#include "base/arena.h"

static inline bool is_mangled(const char *name)
{
    return name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* These return a string in the arena, or `name` itself if it is not mangled, is too long or too
 * deeply nested to demangle, or memory ran out. */
const char *demangle_symbol(struct arena *arena, const char *name);
/* For a C++ type as typeid().name() gives it. */
const char *demangle_type(struct arena *arena, const char *name);

#endif
