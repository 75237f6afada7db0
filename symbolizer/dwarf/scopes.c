#include "symbolizer/dwarf/scopes.h"

#include "base/sort.h"
#include "symbolizer/address_sort.h"
#include "symbolizer/dwarf/die.h"
#include "symbolizer/dwarf/unit_map.h"

#include <dwarf.h>

enum { DEPTH_LIMIT = 512 };

struct walk {
    const struct scope_search *search;
    size_t unplaced; /* targets that are in no function yet */
    unsigned depth;
    struct buffer *functions; /* if set, every function is added to it */
};

struct listed_function {
    struct range range;
    Dwarf_Die entry;
};

static int compare_with_address(const void *target, const void *address)
{
    return SORT_ORDER(((const struct scope_target *)target)->address, *(const uint64_t *)address);
}

static struct scope_target *first_target_from(const struct scope_search *search, uint64_t address)
{
    return search->targets + sort_search(search->targets, search->target_count,
                                         sizeof *search->targets, &address, compare_with_address);
}

/* Where siblings overlap the last one wins, so a target may have left its host already. */
static bool is_within(const struct scope *scope, const struct scope *host)
{
    while (host && scope && scope != host)
        scope = scope->host;
    return scope == host;
}

/* Moves the host's targets in a range into the candidate, which becomes *scope with the first. */
static void place_in_range(struct walk *walk, const struct scope *candidate, struct range range,
                           struct scope **scope)
{
    const struct scope_target *end = walk->search->targets + walk->search->target_count;
    for (struct scope_target *target = first_target_from(walk->search, range.start);
         target < end && target->address < range.end; target++) {
        if (!is_within(target->scope, candidate->host))
            continue;
        if (!*scope &&
            !(*scope = (void *)arena_copy(walk->search->arena, candidate, sizeof *candidate)))
            return;
        if (!target->scope) {
            target->function_start = range.start;
            walk->unplaced--;
        }
        target->scope = *scope;
    }
}

/* Start one as {entry, split_base}. */
struct range_reader {
    Dwarf_Die *entry;
    uint64_t split_base;
    ptrdiff_t at;
    Dwarf_Addr base;
};

static bool next_range(struct range_reader *reader, struct range *range)
{
    bool has_list = dwarf_hasattr(reader->entry, DW_AT_ranges);
    if (!has_list && !dwarf_hasattr(reader->entry, DW_AT_low_pc))
        return false;
    do {
        reader->at =
            dwarf_ranges(reader->entry, reader->at, &reader->base, &range->start, &range->end);
        if (reader->at <= 0)
            return false;
        uint64_t shift = has_list && reader->base == 0 ? reader->split_base : 0;
        *range = (struct range){range->start + shift, range->end + shift};
    } while (!range_is_live(*range));
    return true;
}

/* Returns a scope for the function if it holds any of its host's targets. */
static struct scope *place_targets(struct walk *walk, Dwarf_Die *entry, struct scope *host)
{
    struct scope *scope = NULL;
    struct range_reader reader = {entry, walk->search->split_base};
    for (struct range range; next_range(&reader, &range);) {
        if (walk->functions)
            BUFFER_APPEND(walk->functions, ((struct listed_function){range, *entry}));
        else
            place_in_range(walk, &(struct scope){*entry, host}, range, &scope);
    }
    return scope;
}

static void *walk_children(struct walk *walk, Dwarf_Die *parent, struct scope *function);

/* Like walk_children(), but NULL too if the children were not worth walking. */
static void *visit(struct walk *walk, Dwarf_Die *entry, struct scope *function)
{
    bool is_thorough = walk->search->is_thorough || walk->functions;
    switch (dwarf_tag(entry)) {
    case DW_TAG_subprogram:
        function = place_targets(walk, entry, NULL);
        return function || is_thorough ? walk_children(walk, entry, function) : NULL;
    case DW_TAG_inlined_subroutine:
        function = function ? place_targets(walk, entry, function) : NULL;
        return function ? walk_children(walk, entry, function) : NULL;
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
        return walk_children(walk, entry, function);
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return is_thorough ? walk_children(walk, entry, NULL) : NULL;
    default:
        return NULL;
    }
}

/* Visits an entry and moves to what follows it: a sibling, or the zero that ends the list. */
static bool step(struct walk *walk, Dwarf_Die *entry, struct scope *function)
{
    Dwarf_Die next = {.addr = visit(walk, entry, function), .cu = entry->cu};
    if (!function && walk->unplaced == 0)
        return false;
    if (!next.addr)
        dwarf_siblingof(entry, &next);
    *entry = next;
    return next.addr && next.addr < walk->search->unit_end;
}

/* Returns where the parent's children end, if that is known. Without it, finding the parent's
 * sibling would read them all again, and again at each level above. */
static void *walk_children(struct walk *walk, Dwarf_Die *parent, struct scope *function)
{
    Dwarf_Die entry;
    if (walk->depth == DEPTH_LIMIT || dwarf_child(parent, &entry) != 0)
        return NULL;
    walk->depth++;
    unsigned char *end = NULL;
    while (!end && step(walk, &entry, function))
        if (*(unsigned char *)entry.addr == 0)
            end = (unsigned char *)entry.addr + 1;
    walk->depth--;
    return end;
}

void scopes_find(const struct scope_search *search, Dwarf_Die *unit)
{
    struct walk walk = {.search = search};
    for (size_t i = 0; i < search->target_count; i++)
        walk.unplaced += search->targets[i].scope == NULL;
    walk_children(&walk, unit, NULL);
}

bool scopes_list_functions(const struct scope_search *search, Dwarf_Die *unit,
                           struct buffer *functions)
{
    walk_children(&(struct walk){search, SIZE_MAX, .functions = functions}, unit, NULL);
    return address_sort_apart(functions, sizeof(struct listed_function)) && !functions->has_failed;
}

bool scopes_find_function(const struct buffer *functions, uint64_t address, Dwarf_Die *function)
{
    const struct listed_function *listed =
        range_find(functions->bytes, BUFFER_COUNT(functions, *listed), sizeof *listed, address);
    if (listed)
        *function = listed->entry;
    return listed != NULL;
}

void scopes_find_among(const struct scope_search *search, const struct buffer *functions)
{
    struct walk walk = {search, search->target_count};
    Dwarf_Die function;
    for (size_t i = 0; i < search->target_count; i++)
        if (!search->targets[i].scope &&
            scopes_find_function(functions, search->targets[i].address, &function))
            visit(&walk, &function, NULL);
}

static void list_boundaries(Dwarf_Die *parent, uint64_t split_base, struct buffer *addresses,
                            unsigned depth)
{
    DIE_FOR_EACH_CHILD (entry, parent) {
        struct range_reader reader = {&entry, split_base};
        for (struct range range; next_range(&reader, &range);)
            BUFFER_APPEND(addresses, range);
        if (depth < DEPTH_LIMIT)
            list_boundaries(&entry, split_base, addresses, depth + 1);
    }
}

void scopes_list_boundaries(Dwarf_Die *unit, uint64_t split_base, struct buffer *addresses)
{
    list_boundaries(unit, split_base, addresses, 0);
}
