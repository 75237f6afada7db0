#include "symbolizer/symbols/scopes.h"

#include "symbolizer/symbols/unit_map.h"

#include <dwarf.h>

enum { DEPTH_LIMIT = 512 };

struct walk {
    const struct scope_search *search;
    size_t unplaced; /* targets that are in no function yet */
    unsigned depth;
};

/* A function that is being walked. It gets a scope only once a target turns up in it. */
struct open_scope {
    Dwarf_Die *entry;
    struct open_scope *host;
    struct scope *kept, *outermost;
};

static struct scope *keep(struct walk *walk, struct open_scope *open)
{
    if (!open || open->kept)
        return open ? open->kept : NULL;
    open->kept = ARENA_ARRAY(walk->search->arena, struct scope, 1);
    if (open->kept)
        *open->kept = (struct scope){*open->entry, keep(walk, open->host)};
    return open->kept;
}

static const struct scope *outermost(const struct scope *scope)
{
    while (scope && scope->host)
        scope = scope->host;
    return scope;
}

static struct scope_target *first_target_from(const struct scope_search *search, uint64_t address)
{
    struct scope_target *first = search->targets;
    for (size_t count = search->target_count; count > 0;) {
        size_t half = count / 2;
        bool is_before = first[half].address < address;
        first += is_before ? half + 1 : 0;
        count = is_before ? count - half - 1 : half;
    }
    return first;
}

static void place_in_range(struct walk *walk, struct open_scope *open, struct range range)
{
    const struct scope_target *end = walk->search->targets + walk->search->target_count;
    for (struct scope_target *target = first_target_from(walk->search, range.start);
         target < end && target->address < range.end; target++) {
        if (!open->host && !target->scope) {
            target->scope = open->outermost = keep(walk, open);
            target->function_start = range.start;
            walk->unplaced -= target->scope != NULL;
        } else if (open->host && outermost(target->scope) == open->outermost) {
            target->scope = keep(walk, open);
        }
    }
}

static void place_targets(struct walk *walk, struct open_scope *open)
{
    bool has_list = dwarf_hasattr(open->entry, DW_AT_ranges);
    if (!has_list && !dwarf_hasattr(open->entry, DW_AT_low_pc))
        return;
    Dwarf_Addr base = 0;
    struct range range;
    for (ptrdiff_t at = 0;
         (at = dwarf_ranges(open->entry, at, &base, &range.start, &range.end)) > 0;) {
        uint64_t shift = has_list && base == 0 ? walk->search->split_base : 0;
        range = (struct range){range.start + shift, range.end + shift};
        if (range_is_live(range))
            place_in_range(walk, open, range);
    }
}

static void *walk_children(struct walk *walk, Dwarf_Die *parent, struct open_scope *function);

/* Like walk_children(), but NULL too if the children were not worth walking. */
static void *visit(struct walk *walk, Dwarf_Die *entry, struct open_scope *function)
{
    bool is_thorough = walk->search->is_thorough;
    struct open_scope open = {.entry = entry};
    switch (dwarf_tag(entry)) {
    case DW_TAG_subprogram:
        place_targets(walk, &open);
        return open.kept || is_thorough ? walk_children(walk, entry, open.kept ? &open : NULL)
                                        : NULL;
    case DW_TAG_inlined_subroutine:
        if (!function)
            return NULL;
        open = (struct open_scope){entry, function, .outermost = function->outermost};
        place_targets(walk, &open);
        return walk_children(walk, entry, &open);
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

/* Returns where the parent's children end, if that is known. Without it, finding the parent's
 * sibling would read them all again, and again at each level above. */
static void *walk_children(struct walk *walk, Dwarf_Die *parent, struct open_scope *function)
{
    Dwarf_Die entry;
    if (walk->depth == DEPTH_LIMIT || dwarf_child(parent, &entry) != 0)
        return NULL;
    walk->depth++;
    unsigned char *end = NULL;
    while (!end && (function || walk->unplaced > 0)) {
        Dwarf_Die next = {.addr = visit(walk, &entry, function), .cu = entry.cu};
        if (!function && walk->unplaced == 0)
            break;
        if (next.addr && next.addr >= walk->search->unit_end)
            break;
        if (!next.addr && dwarf_siblingof(&entry, &next) != 0 && !next.addr)
            break;
        if (*(unsigned char *)next.addr == 0)
            end = (unsigned char *)next.addr + 1;
        entry = next;
    }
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
