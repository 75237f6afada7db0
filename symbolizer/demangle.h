/* C++ and Rust names as their authors wrote them. */
#ifndef FAULTLINE_SYMBOLIZER_DEMANGLE_H
#define FAULTLINE_SYMBOLIZER_DEMANGLE_H

#include "base/arena.h"
#include "base/text.h"

enum { DEMANGLED_LIMIT = 16384 };

static inline bool is_mangled(const char *name)
{
    return name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* These return a string in the arena, or `name` itself if it is not mangled, is too long or too
 * deeply nested to demangle, or memory ran out. */
const char *demangle_symbol(struct arena *arena, const char *name);
/* For a C++ type as typeid().name() gives it. */
const char *demangle_type(struct arena *arena, const char *name);

/* For a function's symbol, without its version or a suffix such as ".cold". Returns a string in the
 * arena, or NULL if memory ran out. */
const char *demangle_function(struct arena *arena, const char *name);

/* These append a Rust symbol, or a node of libiberty's tree for a C++ one. They fail if it is not
 * valid or does not fit. */
struct demangle_component;
bool demangle_print_rust(const char *name, struct text *text);
bool demangle_print_tree(struct demangle_component *tree, struct text *text);

#endif
