#include "symbolizer/batch.h"

#include "symbolizer/address_sort.h"

/* A caller who asks about one unit at a time, as through a pipe, tends to come back to it. A larger
 * batch runs faster if it reuses the same memory for each unit. But closing units
 * means a new libdw handle, which reads every unit's header again, so a file of many units must
 * close them less often. */
#define MEMORY_FOR_ONE_UNIT_AT_A_TIME (768 * MIB)
#define MEMORY_FOR_MANY_UNITS (2 * MIB)
#define MEMORY_FOR_EACH_UNIT_IN_FILE (4 * KIB)

struct sorted_query {
    uint64_t key; /* its offset, and later its unit */
    struct symbols_query *query;
};

struct unit_task {
    uint64_t rank; /* large units go first, so that the workers finish together */
    Dwarf_Off unit;
    size_t first, count;
};

struct batch {
    struct symbols_module *module;
    batch_handler *handle;
    void *context;
    struct arena arena;
    struct symbols_query **queries; /* in the order of their units */
    struct unit_task *tasks;
    size_t task_count;
    uint64_t unit_bytes;
    size_t memory_limit; /* for each worker's open units */
};

static uint64_t end_offset(uint64_t offset, uint64_t address, uint64_t end_address)
{
    return offset + MIN(MAX(end_address - address, 1), UINT64_MAX - offset);
}

static Dwarf_Off find_unit(struct symbols_module *module, uint64_t offset, uint64_t *end)
{
    uint64_t address = module->link_base + offset, end_address = UINT64_MAX;
    Dwarf_Off unit = module_load_dwarf(module, SECTIONS_FOR_LOOK_UP)
                         ? unit_map_find(&module->units, address, &end_address)
                         : UNIT_NONE;
    *end = end_offset(offset, address, end_address);
    return unit;
}

uint64_t batch_find_unit_end(struct symbols_module *module, uint64_t offset)
{
    uint64_t end;
    find_unit(module, offset, &end);
    return end;
}

static bool add_task(struct batch *batch, Dwarf_Off unit, size_t first, size_t count)
{
    uint64_t size = unit_map_unit_size(&batch->module->units, unit);
    struct unit_task *task = ARENA_APPEND(&batch->arena, batch->tasks, batch->task_count);
    if (task)
        *task = (struct unit_task){~size, unit, first, count};
    batch->unit_bytes += size;
    return task != NULL;
}

static bool plan_tasks(struct batch *batch, struct symbols_query *const *queries, size_t count)
{
    struct sorted_query *sorted = ARENA_ARRAY(&batch->arena, struct sorted_query, count);
    batch->queries = ARENA_ARRAY(&batch->arena, struct symbols_query *, count);
    if (!sorted || !batch->queries)
        return false;
    for (size_t i = 0; i < count; i++)
        sorted[i] = (struct sorted_query){queries[i]->offset, queries[i]};
    if (!address_sort(sorted, count, sizeof *sorted))
        return false;
    for (size_t i = 0; i < count; i++)
        sorted[i].key = find_unit(batch->module, sorted[i].key, &sorted[i].query->end);
    if (!address_sort(sorted, count, sizeof *sorted))
        return false;
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && sorted[end].key == sorted[first].key; end++)
            batch->queries[end] = sorted[end].query;
        if (!add_task(batch, sorted[first].key, first, end - first))
            return false;
    }
    return address_sort(batch->tasks, batch->task_count, sizeof *batch->tasks);
}

static void run_task(void *context, size_t index, size_t worker_index)
{
    const struct batch *batch = context;
    const struct unit_task *planned = &batch->tasks[index];
    struct worker *worker = &batch->module->workers[worker_index];
    struct batch_task task = {batch->module, worker, NULL, batch->queries + planned->first,
                              planned->count};
    if (planned->unit != UNIT_NONE)
        task.unit = unit_reader_get(&worker->units, planned->unit, batch->memory_limit);
    worker->arena.exhausted |= worker->units.context.error.status == FAULTLINE_ERROR_MEMORY;
    batch->handle(batch->context, &task);
}

void batch_run(struct symbols_module *module, struct symbols_query *const *queries, size_t count,
               batch_handler *handle, void *context)
{
    struct batch batch = {module, handle, context, {.supplier = &arena_heap}};
    bool had_memory = plan_tasks(&batch, queries, count);
    batch.memory_limit = batch.task_count <= 1
                             ? MEMORY_FOR_ONE_UNIT_AT_A_TIME
                             : MEMORY_FOR_MANY_UNITS + MEMORY_FOR_EACH_UNIT_IN_FILE *
                                                           unit_map_count_units(&module->units);
    if (had_memory)
        parallel_run_if_large(run_task, &batch, batch.task_count, batch.unit_bytes);
    arena_release(&batch.arena);
    module_note_error(module, &module->units.error);
    module_note_error(module, &module->splits.error);
    for (size_t i = 0; i < COUNT(module->workers); i++) {
        module_note_error(module, &module->workers[i].units.context.error);
        had_memory &= !module->workers[i].arena.exhausted;
    }
    if (!had_memory || module->symbols.out_of_memory)
        error_out_of_memory(&module->error);
}

/* Names the outermost frame where DWARF did not. */
static void name_from_symbols(const struct batch_task *task, uint64_t address,
                              struct symbols_frame *frame, uint64_t *end)
{
    struct symbols_module *module = task->module;
    const struct symbol *symbol = module_symbols_find_function(&module->symbols, address, end);
    if (!symbol)
        return;
    struct function_name name = function_name_of_symbol(&task->worker->units.context.names, symbol);
    frame->function = name.full;
    frame->short_name = name.short_name;
    if (frame->function_start == 0)
        frame->function_start = symbol->addresses.start - module->link_base;
}

/* A unit's line table shows only the folding of its own functions. */
static void mark_folded(struct module_symbols *symbols, uint64_t address,
                        struct symbols_frame *frames, size_t count, uint64_t *end)
{
    const struct symbol *symbol =
        symbols->may_be_folded ? module_symbols_find_function(symbols, address, end) : NULL;
    for (size_t i = 0; symbol && symbol->is_folded && i < count; i++)
        frames[i].caveats.is_folded = true;
}

void batch_answer(const struct batch_task *task, struct symbols_query *query, struct arena *arena)
{
    uint64_t address = task->module->link_base + query->offset, end = UINT64_MAX;
    size_t count = 1;
    struct symbols_frame *frames = task->unit
                                       ? unit_find_frames(task->unit, address, arena, &count, &end)
                                       : ARENA_ARRAY(arena, struct symbols_frame, 1);
    if (!frames) {
        task->worker->arena.exhausted = true;
        return;
    }
    if (!frames[count - 1].function)
        name_from_symbols(task, address, &frames[count - 1], &end);
    mark_folded(&task->module->symbols, address, frames, count, &end);
    query->end = MIN(query->end, end_offset(query->offset, address, end));
    query->frames = frames;
    query->frame_count = count > 1 || frames->function || frames->file ? count : 0;
}
