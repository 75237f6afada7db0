#include "symbolizer/dwarf/unit_frames.h"

#include "symbolizer/demangle.h"
#include "symbolizer/dwarf/entry_name.h"
#include "symbolizer/dwarf/scopes.h"
#include "symbolizer/names/short_name.h"

/* A caller who keeps coming back with a few addresses gets its units kept open, within a limit. */
enum { REGULAR_BATCHES = 3, RESOLVED_ROW_LIMIT = 1 << 23 };

struct job {
    struct symbols_module *module;
    struct worker *worker;
    struct open_unit *open;
};

/* A symbol's suffix marks a part or a copy of the function, which DWARF does not show. */
static struct function_names read_name(struct worker *worker, const char *name)
{
    struct arena *arena = &worker->arena;
    const void **known = name ? table_place(&worker->names, (uintptr_t)name) : NULL;
    arena->exhausted |= name && !known;
    if (known && !*known) {
        struct function_names names = {is_mangled(name) ? demangle_function(arena, name)
                                                        : arena_copy(arena, name, strlen(name)),
                                       short_name_from_symbol(arena, name)};
        *known = arena_copy(arena, &names, sizeof names);
    }
    return known && *known ? *(const struct function_names *)*known : (struct function_names){0};
}

/* A function is better known by its name in the source ("abort") than by an assembler name
 * ("__GI_abort"). An inlined one is named as debuggers name it, since it has no symbol to match. */
static struct function_names name_scope(struct job *job, const struct scope *scope,
                                        uint64_t address)
{
    struct entry_names entry = entry_names_read(&job->open->unit, scope->entry);
    if (entry.linkage && (is_mangled(entry.linkage) || !entry.plain))
        return read_name(job->worker, entry.linkage);
    /* GCC gives no linkage name to what is local to a file, but its symbol has one. */
    const struct symbol *symbol = !scope->host && job->open->may_mangle
                                      ? module_find_symbol(job->module, SYMBOL_FUNCTION, address)
                                      : NULL;
    if (symbol && is_mangled(symbol->name))
        return read_name(job->worker, symbol->name);
    struct function_names names = read_name(job->worker, entry.plain);
    if (entry.plain && job->open->may_mangle)
        names.short_name = entry_short_name(&job->open->unit, scope->entry, &job->worker->arena);
    if (entry.linkage && scope->host)
        names.function = read_name(job->worker, entry.linkage).function;
    return names;
}

static void answer(struct job *job, const struct scope_target *target, struct symbols_query *query)
{
    size_t count = 1;
    for (const struct scope *scope = target->scope; scope && scope->host; scope = scope->host)
        count++;
    struct symbols_frame *frame = ARENA_ARRAY(&job->worker->arena, struct symbols_frame, count);
    if (!frame)
        return;
    query->frames = frame;
    query->frame_count = count;
    source_lines_at_address(&job->open->lines, target->address, frame);
    for (struct scope *scope = target->scope; scope; scope = scope->host, frame++) {
        struct function_names names = name_scope(job, scope, target->address);
        frame->function = names.function;
        frame->short_name = names.short_name;
        frame->function_start = target->function_start - job->module->link_base;
        if (scope->host)
            source_lines_at_call(&job->open->lines, &scope->entry, frame + 1);
    }
}

/* Most addresses outside the functions found are padding, which no search would find. */
static bool has_overlooked_function(const struct job *job, const struct scope_search *search)
{
    for (size_t i = 0; i < search->target_count; i++)
        if (!search->targets[i].scope &&
            (!job->module->files.roles[ROLE_SYMTAB] ||
             module_find_symbol(job->module, SYMBOL_FUNCTION, search->targets[i].address)))
            return true;
    return false;
}

static void find_scopes(struct job *job, struct scope_search *search)
{
    struct open_unit *open = job->open;
    struct file_view bytes = open->split.dwarf ? open->split.bytes : open->unit.bytes;
    search->unit_end = bytes.bytes + bytes.size;
    search->split_base = open->split.base;
    if (open->visits == 2)
        search->arena->exhausted |= !scopes_list_functions(search, open->root, &open->functions);
    if (open->visits >= 2) {
        scopes_find_among(search, &open->functions);
        return;
    }
    scopes_find(search, open->root);
    search->is_thorough = has_overlooked_function(job, search);
    if (search->is_thorough)
        scopes_find(search, open->root);
}

static void answer_all(struct job *job, struct symbols_query *const *queries, size_t count)
{
    struct arena scratch = {.supplier = &arena_heap};
    struct scope_search search = {&scratch, ARENA_ARRAY(&scratch, struct scope_target, count),
                                  count};
    if (search.targets) {
        for (size_t i = 0; i < count; i++)
            search.targets[i].address = job->module->link_base + queries[i]->offset;
        find_scopes(job, &search);
        for (size_t i = 0; i < count; i++)
            answer(job, &search.targets[i], queries[i]);
    }
    job->worker->arena.exhausted |= scratch.exhausted;
    arena_release(&scratch);
}

static void tidy_shelf(const struct symbols_module *module, struct worker *worker)
{
    if (module->batch_count < REGULAR_BATCHES || worker->shelf.row_count > RESOLVED_ROW_LIMIT)
        unit_shelf_clear(worker);
}

void unit_frames_find(struct symbols_module *module, struct worker *worker, Dwarf_Off unit,
                      struct symbols_query *const *queries, size_t count)
{
    struct job job = {module, worker, unit_shelf_get(module, worker, unit)};
    if (job.open)
        answer_all(&job, queries, count);
    tidy_shelf(module, worker);
}
