/* The functions, inlined or not, that hold given addresses in one unit. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_SCOPES_H
#define FAULTLINE_SYMBOLIZER_DWARF_SCOPES_H

#include "base/arena.h"
#include "symbolizer/buffer.h"

#include <elfutils/libdw.h>

struct scope {
    Dwarf_Die entry;
    struct scope *host; /* that it was inlined into; NULL for the outermost */
};

struct scope_target {
    uint64_t address;
    struct scope *scope;     /* the innermost; NULL if none was found */
    uint64_t function_start; /* of the outermost function's part that holds the address */
};

struct scope_search {
    struct arena *arena;          /* for the scopes */
    struct scope_target *targets; /* in order of address */
    size_t target_count;
    const void *unit_end;
    uint64_t split_base; /* the skeleton's base address, which libdw lacks in a .dwo file */
    /* Also look inside types and other functions, where GCC puts lambdas and the like. It takes
     * several times as long. */
    bool is_thorough;
};

/* Finds the scopes of the targets that have none yet. */
void scopes_find(const struct scope_search *search, Dwarf_Die *unit);

/* For a unit that is searched often: fills an empty buffer with its functions, after which a search
 * need read only those that hold its targets. Fails if memory ran out. */
bool scopes_list_functions(const struct scope_search *search, Dwarf_Die *unit,
                           struct buffer *functions);
bool scopes_find_function(const struct buffer *functions, uint64_t address, Dwarf_Die *function);
void scopes_find_among(const struct scope_search *search, const struct buffer *functions);

/* Appends, as uint64_t, each address at which a scope begins or ends. */
void scopes_list_boundaries(Dwarf_Die *unit, uint64_t split_base, struct buffer *addresses);

#endif
