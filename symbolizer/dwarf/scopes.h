/* The functions of one unit, and the calls that are inlined into them. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_SCOPES_H
#define FAULTLINE_SYMBOLIZER_DWARF_SCOPES_H

#include "base/arena.h"
#include "base/range.h"
#include "symbolizer/buffer.h"

#include <elfutils/libdw.h>

/* A function, or an inlined call of one. */
struct scope {
    Dwarf_Die entry;
    struct scope *caller;         /* that it was inlined into; NULL for a function */
    const struct scope_step *map; /* of a function's inlined calls, once it has been searched */
    size_t map_size;
    struct scope_details *details; /* for the user of this module to fill in */
};

struct function_range {
    struct range addresses;
    struct scope *function;
};

/* Start one as {arena, root, split_base}. If memory runs out, the arena says so. */
struct scopes {
    struct arena *arena;
    Dwarf_Die root;
    uint64_t split_base;     /* the skeleton's base address, which libdw lacks in a .dwo file */
    struct buffer functions; /* of struct function_range, in order */
};

enum scopes_depth {
    SCOPES_OUTER, /* functions at the top and in namespaces */
    SCOPES_ALL,   /* also those in types and other functions, where GCC puts lambdas; much slower */
};

/* Fills `functions`, in place of what it held. */
void scopes_list_functions(struct scopes *scopes, enum scopes_depth depth);

/* These lower *end to where the answer changes. The first accepts a NULL `end`, and returns NULL if
 * there is no function. */
const struct function_range *scopes_find_function(const struct scopes *scopes, uint64_t address,
                                                  uint64_t *end);
struct scope *scopes_find_innermost(const struct scopes *scopes, struct scope *function,
                                    uint64_t address, uint64_t *end);

void scopes_release(struct scopes *scopes);

#endif
