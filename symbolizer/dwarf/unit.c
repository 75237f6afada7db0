#include "symbolizer/dwarf/unit.h"

#include "symbolizer/dwarf/die.h"

#include <errno.h>
#include <stdlib.h>

/* What is the same for every address in a scope. */
struct scope_details {
    struct function_name name;
    struct source_line call; /* of an inlined one */
    struct folding folding;  /* of a function, in its range that starts at: */
    uint64_t folding_start;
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

/* Most addresses outside the outer functions are padding, which has no symbol, or in a C++ thunk,
 * which GCC does not describe. */
static bool may_be_in_nested_function(struct unit *unit, uint64_t address, uint64_t *end)
{
    struct module_symbols *symbols = unit->context->names.symbols;
    if (!symbols->full)
        return true;
    const struct symbol *symbol = module_symbols_find_function(symbols, address, end);
    return symbol && strncmp(symbol->name, "_ZT", strlen("_ZT")) != 0;
}

static const struct function_range *find_function(struct unit *unit, uint64_t address,
                                                  uint64_t *end)
{
    uint64_t outer_end = *end;
    const struct function_range *found = scopes_find_function(&unit->scopes, address, &outer_end);
    if (found || unit->has_all_functions || !may_be_in_nested_function(unit, address, &outer_end)) {
        *end = outer_end;
        return found;
    }
    unit->has_all_functions = true;
    scopes_list_functions(&unit->scopes, SCOPES_ALL);
    return scopes_find_function(&unit->scopes, address, end);
}

static struct scope_details *details_of(struct unit *unit, struct scope *scope,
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

static struct folding folding_of(struct unit *unit, const struct function_range *function)
{
    struct scope_details *details =
        function ? details_of(unit, function->function, function->addresses.start) : NULL;
    if (details && details->folding_start != function->addresses.start) {
        details->folding = folding_find(&unit->lines, function);
        details->folding_start = function->addresses.start;
    }
    return details ? details->folding : (struct folding){0};
}

/* Code that a compiler merged from several lines has line 0, and the file of whatever came before.
 * This finds the last line that the same scope had before `row`, or else its declaration. */
static struct source_line find_near_line(struct unit *unit, const struct function_range *function,
                                         struct scope *scope, size_t row)
{
    enum { ROW_LIMIT = 64 };
    for (size_t first = row - MIN(row, ROW_LIMIT); row-- > first;) {
        uint64_t address = line_table_address(&unit->lines, row), end = UINT64_MAX;
        struct source_line source = line_table_read(&unit->lines, row);
        if (address < function->addresses.start)
            break;
        if (source.line != 0 &&
            scopes_find_innermost(&unit->scopes, function->function, address, &end) == scope)
            return source;
    }
    return line_table_find_declaration(&unit->lines, &scope->entry);
}

/* Sets the file, the line and the caveats of the innermost frame. */
static void find_line(struct unit *unit, const struct function_range *function, struct scope *scope,
                      size_t row, struct symbols_frame *frame)
{
    struct folding folding = folding_of(unit, function);
    struct source_line source =
        line_table_read(&unit->lines, folding_choose_row(&unit->lines, folding, row));
    *frame = (struct symbols_frame){
        .file = source.file, .line = source.line, .caveats.is_folded = folding.count > 1};
    if (function && source.file && source.line == 0 &&
        (source = find_near_line(unit, function, scope, row)).file) {
        frame->file = source.file;
        frame->caveats.near_line = source.line;
    }
}

struct symbols_frame *unit_find_frames(struct unit *unit, uint64_t address, struct arena *arena,
                                       size_t *count, uint64_t *end)
{
    const struct function_range *function = find_function(unit, address, end);
    struct scope *scope =
        function ? scopes_find_innermost(&unit->scopes, function->function, address, end) : NULL;
    *count = 1;
    for (const struct scope *inlined = scope; inlined && inlined->caller; inlined = inlined->caller)
        ++*count;
    struct symbols_frame *frames = ARENA_ARRAY(arena, struct symbols_frame, *count);
    if (!frames)
        return NULL;
    size_t next_row = line_table_count_through(&unit->lines, address);
    *end = MIN(*end, line_table_address(&unit->lines, next_row));
    if (next_row > 0)
        find_line(unit, function, scope, next_row - 1, frames);
    for (struct symbols_frame *frame = frames; scope; scope = scope->caller, frame++) {
        const struct scope_details *details = details_of(unit, scope, function->addresses.start);
        if (!details)
            return NULL;
        frame->function = details->name.full;
        frame->short_name = details->name.short_name;
        frame->function_start = function->addresses.start - unit->context->link_base;
        if (scope->caller)
            frame[1] = (struct symbols_frame){.file = details->call.file,
                                              .line = details->call.line,
                                              .caveats.is_folded = frame->caveats.is_folded};
    }
    return unit->arena.exhausted ? NULL : frames;
}
