#include "symbolizer/dwarf/scopes.h"

#include "base/macros.h"
#include "base/sort.h"
#include "symbolizer/address_sort.h"
#include "symbolizer/dwarf/die.h"

#include <stdlib.h>

enum { DEPTH_LIMIT = 512 };

/* The innermost scope from an address up to the next step's; NULL for the function itself. */
struct scope_step {
    uint64_t start;
    struct scope *scope;
};

/* A walk lists either a unit's functions, or the calls that are inlined into one. */
struct walk {
    const struct scopes *scopes;
    struct buffer *found; /* of struct function_range, with callers before what they call */
    bool lists_all;
    unsigned depth;
};

/* Adds the entry's address ranges to the list. Returns its new scope, or NULL if it has no code. */
static struct scope *add_scope(struct walk *walk, Dwarf_Die *entry, struct scope *caller)
{
    bool has_list = dwarf_hasattr(entry, DW_AT_ranges);
    if (!has_list && !dwarf_hasattr(entry, DW_AT_low_pc))
        return NULL;
    struct scope *scope = NULL;
    struct range range;
    Dwarf_Addr base;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &range.start, &range.end)) > 0;) {
        uint64_t shift = has_list && base == 0 ? walk->scopes->split_base : 0;
        range = (struct range){range.start + shift, range.end + shift};
        if (!range_is_live(range))
            continue;
        if (!scope && !(scope = ARENA_ARRAY(walk->scopes->arena, struct scope, 1)))
            return NULL;
        *scope = (struct scope){*entry, caller};
        BUFFER_APPEND(walk->found, ((struct function_range){range, scope}));
    }
    return scope;
}

/* Returns whether the entry's children are worth visiting, and then their caller in *caller. */
static bool visit(struct walk *walk, Dwarf_Die *entry, struct scope **caller)
{
    switch (dwarf_tag(entry)) {
    case DW_TAG_subprogram:
        if (!*caller)
            add_scope(walk, entry, NULL);
        return walk->lists_all;
    case DW_TAG_inlined_subroutine:
        return *caller && (*caller = add_scope(walk, entry, *caller));
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
        return true;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return walk->lists_all;
    default:
        return false;
    }
}

/* Moves to the entry after a null entry, as dwarf_siblingof() would: 0 if that is a real one, 1 if
 * it is null too, and -1 at the end of the unit. */
static int step_over_null(Dwarf_Die *sibling, const uint8_t *null_entry, Dwarf_Die *next)
{
    size_t size = (size_t)(null_entry + 1 - (const uint8_t *)sibling->addr);
    if (!dwarf_offdie(dwarf_cu_getdwarf(sibling->cu), dwarf_dieoffset(sibling) + size, next) ||
        next->cu != sibling->cu)
        return -1;
    return *(const uint8_t *)next->addr == 0;
}

/* Returns the address of the null entry that ends the children, which libdw.h has dwarf_siblingof()
 * leave in its result, or NULL if it is not known. clang and rustc write no DW_AT_sibling, so
 * without that address dwarf_siblingof() would read all the children again, and again at each level
 * above. */
static uint8_t *walk_children(struct walk *walk, Dwarf_Die *parent, struct scope *caller)
{
    Dwarf_Die entry, next = {0};
    if (walk->depth == DEPTH_LIMIT || dwarf_child(parent, &entry) != 0)
        return NULL;
    walk->depth++;
    int result;
    do {
        struct scope *inner = caller;
        uint8_t *end = visit(walk, &entry, &inner) ? walk_children(walk, &entry, inner) : NULL;
        result = end ? step_over_null(&entry, end, &next) : dwarf_siblingof(&entry, &next);
        entry = next;
    } while (result == 0);
    walk->depth--;
    return result == 1 && next.addr && *(const uint8_t *)next.addr == 0 ? next.addr : NULL;
}

void scopes_list_functions(struct scopes *scopes, enum scopes_depth depth)
{
    struct buffer *found = &scopes->functions;
    found->size = 0;
    walk_children(&(struct walk){scopes, found, depth == SCOPES_ALL}, &scopes->root, NULL);
    if (!address_sort_apart(found, sizeof(struct function_range)) || found->has_failed)
        scopes->arena->exhausted = true;
}

const struct function_range *scopes_find_function(const struct scopes *scopes, uint64_t address,
                                                  uint64_t *end)
{
    return ADDRESS_FIND(&scopes->functions, struct function_range, address, end);
}

static int compare_with_address(const void *step, const void *address)
{
    return ((const struct scope_step *)step)->start <= *(const uint64_t *)address ? -1 : 1;
}

/* The start or the end of a call's range, which are numbered 2n and 2n + 1. */
struct boundary {
    uint64_t address;
    size_t number;
};

/* Makes a step at address 0 and at each boundary, and says in `step_of` which is whose. Returns
 * their number, or 0 if memory ran out. */
static size_t make_steps(struct scope_step *steps, size_t *step_of,
                         const struct function_range *calls, size_t call_count)
{
    struct boundary *boundaries = calloc(2 * call_count + 1, sizeof *boundaries);
    for (size_t i = 0; boundaries && i < call_count; i++) {
        boundaries[2 * i] = (struct boundary){calls[i].addresses.start, 2 * i};
        boundaries[2 * i + 1] = (struct boundary){calls[i].addresses.end, 2 * i + 1};
    }
    size_t count = boundaries && address_sort(boundaries, 2 * call_count, sizeof *boundaries);
    for (size_t i = 0; count > 0 && i < 2 * call_count; i++) {
        if (boundaries[i].address != steps[count - 1].start)
            steps[count++].start = boundaries[i].address;
        step_of[boundaries[i].number] = count - 1;
    }
    free(boundaries);
    return count;
}

/* Gives each step to the last call that covers it, which is the innermost. The calls are taken in
 * reverse, and `skip` leads past steps that are taken, so deep nesting costs no extra time. */
static void assign_steps(struct scope_step *steps, const size_t *step_of, size_t *skip,
                         const struct function_range *calls, size_t call_count)
{
    while (call_count-- > 0) {
        for (size_t at = step_of[2 * call_count], end = step_of[2 * call_count + 1]; at < end;) {
            if (!steps[at].scope)
                steps[at].scope = calls[call_count].function;
            size_t next = MAX(at + 1, skip[at]);
            skip[at] = MAX(end, next);
            at = next;
        }
    }
}

static bool map_inlined_calls(const struct scopes *scopes, struct scope *function)
{
    struct buffer found = {0};
    walk_children(&(struct walk){scopes, &found}, &function->entry, function);
    const struct function_range *calls = (const void *)found.bytes;
    size_t call_count = BUFFER_COUNT(&found, *calls), limit = 2 * call_count + 1;
    struct scope_step *steps = ARENA_ARRAY(scopes->arena, struct scope_step, limit);
    size_t *step_of = calloc(2 * limit, sizeof *step_of);
    if (steps && step_of && !found.has_failed &&
        (function->map_size = make_steps(steps, step_of, calls, call_count)) > 0) {
        assign_steps(steps, step_of, step_of + limit, calls, call_count);
        function->map = steps;
    }
    free(step_of);
    buffer_release(&found);
    return function->map != NULL;
}

struct scope *scopes_find_innermost(const struct scopes *scopes, struct scope *function,
                                    uint64_t address, uint64_t *end)
{
    if (!function->map && !map_inlined_calls(scopes, function)) {
        scopes->arena->exhausted = true;
        return function;
    }
    size_t next = sort_search(function->map, function->map_size, sizeof *function->map, &address,
                              compare_with_address);
    if (next < function->map_size)
        *end = MIN(*end, function->map[next].start);
    return function->map[next - 1].scope ? function->map[next - 1].scope : function;
}

void scopes_release(struct scopes *scopes)
{
    buffer_release(&scopes->functions);
}
