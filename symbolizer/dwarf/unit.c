#include "symbolizer/dwarf/unit.h"

#include "symbolizer/dwarf/die.h"

#include <errno.h>
#include <stdlib.h>

/* What is the same for every address in a scope. */
struct scope_details {
    struct function_name name;
    struct source_line call; /* of an inlined one */
};

struct unit *unit_open(struct unit_context *context, Dwarf *dwarf, Dwarf_Off offset)
{
    Dwarf_Die root;
    errno = 0;
    struct unit *unit = dwarf_offdie(dwarf, offset, &root) ? malloc(sizeof *unit) : NULL;
    if (!unit) {
        handle_fail(&context->info->own, &context->error);
        return NULL;
    }
    *unit = (struct unit){context, {.supplier = &arena_heap}, .scopes = {&unit->arena, root}};
    if (split_unit_name(&root) && split_unit_open(&unit->split, &root, context->splits)) {
        unit->scopes.root = unit->split.root;
        unit->scopes.split_base = unit->split.base;
    }
    unit->is_c = die_is_c_unit(&unit->scopes.root);
    line_table_open(&unit->lines, &context->info->own, &root, context->names.arena,
                    &context->error);
    scopes_list_functions(&unit->scopes, SCOPES_OUTER);
    return unit;
}

void unit_close(struct unit *unit)
{
    if (unit->split.dwarf)
        name_cache_forget_names(&unit->context->names);
    line_table_close(&unit->lines);
    scopes_release(&unit->scopes);
    split_unit_close(&unit->split);
    arena_release(&unit->arena);
    free(unit);
}

size_t unit_memory(const struct unit *unit)
{
    /* Scopes and libdw's tables grow with the lines, and take about as much as these do. */
    return 16 * KIB + 2 * line_table_memory(&unit->lines) + unit->split.image.elf.size;
}

/* Most addresses outside the outer functions are padding, which has no symbol either. */
static const struct function_range *find_function(struct unit *unit, uint64_t address,
                                                  uint64_t *end)
{
    struct module_symbols *symbols = unit->context->names.symbols;
    uint64_t outer_end = *end;
    const struct function_range *found = scopes_find_function(&unit->scopes, address, &outer_end);
    if (found || unit->has_all_functions ||
        (symbols->full && !module_symbols_find_function(symbols, address, &outer_end))) {
        *end = outer_end;
        return found;
    }
    unit->has_all_functions = true;
    scopes_list_functions(&unit->scopes, SCOPES_ALL);
    return scopes_find_function(&unit->scopes, address, end);
}

static const struct scope_details *details_of(struct unit *unit, struct scope *scope,
                                              uint64_t function_start)
{
    if (!scope->details && (scope->details = ARENA_ARRAY(&unit->arena, struct scope_details, 1))) {
        scope->details->name = function_name_of_entry(
            &unit->context->names, scope->entry, scope->caller ? 0 : function_start, unit->is_c);
        if (scope->caller)
            scope->details->call = line_table_find_call(&unit->lines, &scope->entry);
    }
    return scope->details;
}

struct symbols_frame *unit_find_frames(struct unit *unit, uint64_t address, struct arena *arena,
                                       size_t *count, uint64_t *end)
{
    const struct function_range *function = find_function(unit, address, end);
    struct scope *innermost =
        function ? scopes_find_innermost(&unit->scopes, function->function, address, end) : NULL;
    *count = 1;
    for (const struct scope *scope = innermost; scope && scope->caller; scope = scope->caller)
        ++*count;
    struct symbols_frame *frames = ARENA_ARRAY(arena, struct symbols_frame, *count),
                         *frame = frames;
    if (!frames || unit->arena.exhausted)
        return NULL;
    struct source_line source = line_table_find(&unit->lines, address, end);
    *frame = (struct symbols_frame){.file = source.file, .line = source.line};
    for (struct scope *scope = innermost; scope; scope = scope->caller) {
        const struct scope_details *details = details_of(unit, scope, function->addresses.start);
        if (!details)
            return NULL;
        *frame++ = (struct symbols_frame){details->name.full, source.file, source.line,
                                          function->addresses.start - unit->context->link_base,
                                          details->name.short_name};
        source = details->call;
    }
    return frames;
}
