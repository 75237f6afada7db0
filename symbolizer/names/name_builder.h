/* Joins scopes into a short name, leaving out those that a compiler made up. */
#ifndef FAULTLINE_SYMBOLIZER_NAMES_NAME_BUILDER_H
#define FAULTLINE_SYMBOLIZER_NAMES_NAME_BUILDER_H

#include "base/arena.h"
#include "base/text.h"

enum { SHORT_NAME_SIZE = 512 }; /* a longer name is cut */

/* Start one as {TEXT_IN(buffer)}. */
struct name_builder {
    struct text text;
    bool in_closure;      /* the last scope was a lambda's class, or another without a name */
    bool omits_self_type; /* Rust's `<Type as Trait>` is to give the trait alone */
};

/* Adds one scope or the function itself, outermost first. */
void name_builder_add(struct name_builder *builder, const char *part, size_t length);

/* Adds a lambda's class. Its call operator then takes the name of what encloses it. */
void name_builder_add_closure(struct name_builder *builder);

/* Adds a name that exists only as text: a demangled C++ or Rust name, or one from DWARF. */
void name_builder_parse(struct name_builder *builder, const char *name);

/* Returns a copy in the arena, or NULL if nothing was added or memory ran out. */
const char *name_builder_finish(const struct name_builder *builder, struct arena *arena);

#endif
