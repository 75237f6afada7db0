/* Look-ups: each unit is read once for all the addresses in it, and units are read in parallel. */
#include "symbolizer/address_sort.h"
#include "symbolizer/demangle.h"
#include "symbolizer/dwarf/unit_frames.h"
#include "symbolizer/names/short_name.h"

#define NO_UNIT UINT64_MAX

/* An answer to be found, with the number that it is sorted by. */
struct pending {
    uint64_t key;
    struct symbols_query *answer;
};

struct unit_task {
    uint64_t rank; /* large units go first, so that the workers finish together */
    Dwarf_Off unit;
    struct symbols_query **answers;
    size_t count;
};

struct batch {
    struct symbols_module *module;
    struct arena arena;
    struct pending *pending;
    size_t pending_count;
    struct unit_task *tasks;
    size_t task_count;
    uint64_t unit_bytes;
};

static bool sort_by_unit(struct batch *batch)
{
    struct symbols_module *module = batch->module;
    if (!address_sort(batch->pending, batch->pending_count, sizeof *batch->pending))
        return false;
    for (size_t i = 0; i < batch->pending_count; i++) {
        uint64_t *key = &batch->pending[i].key;
        if (!unit_map_find(&module->units, module->link_base + *key, key))
            *key = NO_UNIT;
    }
    return !module->units.out_of_memory &&
           address_sort(batch->pending, batch->pending_count, sizeof *batch->pending);
}

static bool add_task(struct batch *batch, const struct pending *first, size_t count)
{
    size_t size = debug_info_piece_at(&batch->module->info, SECTION_INFO, first->key).size;
    struct unit_task task = {.rank = ~(uint64_t)size, .unit = first->key, .count = count};
    batch->unit_bytes += size;
    task.answers = ARENA_ARRAY(&batch->arena, struct symbols_query *, count);
    if (!task.answers || !ARENA_APPEND(&batch->arena, batch->tasks, batch->task_count))
        return false;
    for (size_t i = 0; i < count; i++)
        task.answers[i] = first[i].answer;
    batch->tasks[batch->task_count - 1] = task;
    return true;
}

static bool plan_tasks(struct batch *batch)
{
    const struct pending *pending = batch->pending;
    for (size_t first = 0, end = 0; first < batch->pending_count; first = end) {
        while (end < batch->pending_count && pending[end].key == pending[first].key)
            end++;
        if (pending[first].key != NO_UNIT && !add_task(batch, &pending[first], end - first))
            return false;
    }
    return address_sort(batch->tasks, batch->task_count, sizeof *batch->tasks);
}

static void run_task(void *context, size_t index, size_t worker)
{
    const struct batch *batch = context;
    const struct unit_task *task = &batch->tasks[index];
    unit_frames_find(batch->module, &batch->module->workers[worker], task->unit, task->answers,
                     task->count);
}

static bool answer_from_dwarf(struct batch *batch)
{
    struct symbols_module *module = batch->module;
    module_inflate(module);
    if (!sort_by_unit(batch) || !plan_tasks(batch))
        return false;
    module->is_damaged |= module->units.is_unreadable;
    module->batch_count++;
    parallel_run_if_large(run_task, batch, batch->task_count, batch->unit_bytes);
    bool had_memory = true;
    for (size_t i = 0; i < COUNT(module->workers); i++) {
        module->is_damaged |= module->workers[i].saw_damage;
        had_memory &= !module->workers[i].arena.exhausted;
    }
    return had_memory;
}

/* Fails if memory ran out. */
static bool name_after_symbol(struct symbols_module *module, const struct symbol *symbol,
                              struct symbols_frame *frame)
{
    const void **known = table_place(&module->workers[0].names, (uintptr_t)symbol);
    if (known && !*known) {
        const char *name = arena_copy(module->arena, symbol->name, strcspn(symbol->name, "@"));
        if (!name)
            return false;
        struct function_names names = {demangle_symbol(module->arena, name),
                                       short_name_from_symbol(module->arena, name)};
        *known = arena_copy(module->arena, &names, sizeof names);
    }
    const struct function_names *names = known ? *known : NULL;
    if (!names)
        return false;
    frame->function = names->function;
    frame->short_name = names->short_name;
    return true;
}

/* Names the outermost frame where DWARF did not, and drops a frame that says nothing. */
static bool complete_from_symbols(struct symbols_module *module, struct symbols_query *answer)
{
    struct symbols_frame *host =
        answer->frames ? (void *)(uintptr_t)&answer->frames[answer->frame_count - 1] : NULL;
    if (host && host->function)
        return true;
    const struct symbol *symbol =
        module_find_symbol(module, SYMBOL_FUNCTION, module->link_base + answer->offset);
    if (!symbol) {
        if (host && answer->frame_count == 1 && !host->file)
            answer->frame_count = 0;
        return true;
    }
    if (!host) {
        if (!(answer->frames = host = ARENA_ARRAY(module->arena, struct symbols_frame, 1)))
            return false;
        answer->frame_count = 1;
    }
    if (host->function_start == 0)
        host->function_start = symbol->addresses.start - module->link_base;
    return name_after_symbol(module, symbol, host);
}

static bool answer_pending(struct batch *batch)
{
    if (batch->pending_count > 0 && batch->module->files.roles[ROLE_DWARF] &&
        !answer_from_dwarf(batch))
        return false;
    for (size_t i = 0; i < batch->pending_count; i++)
        if (!complete_from_symbols(batch->module, batch->pending[i].answer))
            return false;
    return true;
}

static bool answer_queries(struct batch *batch, struct symbols_query *queries, size_t count)
{
    struct symbols_query **answers = ARENA_ARRAY(&batch->arena, struct symbols_query *, count);
    batch->pending = ARENA_ARRAY(&batch->arena, struct pending, count);
    if (!answers || !batch->pending)
        return false;
    for (size_t i = 0; i < count; i++) {
        bool is_new;
        if (!(answers[i] = answers_get(&batch->module->answers, queries[i].offset, &is_new)))
            return false;
        if (is_new)
            batch->pending[batch->pending_count++] =
                (struct pending){queries[i].offset, answers[i]};
    }
    if (!answer_pending(batch))
        return false;
    for (size_t i = 0; i < count; i++)
        queries[i] = *answers[i];
    return true;
}

bool symbols_look_up(struct symbols_module *module, struct symbols_query *queries, size_t count)
{
    for (size_t i = 0; i < count; i++)
        queries[i] = (struct symbols_query){.offset = queries[i].offset};
    module_load_answers(module);
    struct batch batch = {.module = module, .arena = {.supplier = &arena_heap}};
    if (!answer_queries(&batch, queries, count))
        module->out_of_memory = true;
    arena_release(&batch.arena);
    return !module->out_of_memory;
}

bool module_look_up_afresh(struct symbols_module *module, struct symbols_query *queries,
                           size_t count)
{
    struct batch batch = {.module = module, .arena = {.supplier = &arena_heap}};
    batch.pending = ARENA_ARRAY(&batch.arena, struct pending, count);
    for (size_t i = 0; batch.pending && i < count; i++)
        batch.pending[batch.pending_count++] = (struct pending){queries[i].offset, &queries[i]};
    module->out_of_memory |= !batch.pending || !answer_pending(&batch);
    arena_release(&batch.arena);
    return !module->out_of_memory;
}
