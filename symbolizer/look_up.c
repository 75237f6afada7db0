#include "symbolizer/batch.h"
#include "symbolizer/module_cache.h"
#include "symbolizer/symbols.h"

static void answer_unit(void *context, const struct batch_task *task)
{
    (void)context;
    for (size_t i = 0; i < task->count; i++)
        batch_answer(task, task->queries[i], &task->worker->arena);
}

/* For an answer from an index, whose frames were made for this query alone. */
static bool demangle_frames(struct symbols_module *module, struct symbols_query *answer)
{
    struct name_cache *names = &module->workers[0].units.context.names;
    struct symbols_frame *frames = (void *)(uintptr_t)answer->frames;
    for (size_t i = 0; i < answer->frame_count; i++) {
        struct function_name name = function_name_demangle(
            names, (struct function_name){frames[i].function, frames[i].short_name});
        frames[i].function = name.full;
        frames[i].short_name = name.short_name;
    }
    return !names->arena->exhausted;
}

/* Fails if memory ran out. */
static bool answer_queries(struct symbols_module *module, struct symbols_query *queries,
                           size_t count, struct arena *scratch)
{
    struct symbols_query **answers = ARENA_ARRAY(scratch, struct symbols_query *, count);
    struct symbols_query **unknown = ARENA_ARRAY(scratch, struct symbols_query *, count);
    size_t unknown_count = 0;
    if (!answers || !unknown)
        return false;
    for (size_t i = 0; i < count; i++) {
        bool is_new;
        if (!(answers[i] = answers_get(&module->answers, &queries[i], &is_new)))
            return false;
        if (is_new)
            unknown[unknown_count++] = answers[i];
        else if (answers[i] == &queries[i] && !demangle_frames(module, answers[i]))
            return false;
    }
    if (unknown_count > 0)
        batch_run(module, unknown, unknown_count, answer_unit, NULL);
    for (size_t i = 0; i < count; i++)
        queries[i] = *answers[i];
    return true;
}

bool symbols_look_up(struct symbols_module *module, struct symbols_query *queries, size_t count)
{
    for (size_t i = 0; i < count; i++)
        queries[i] = (struct symbols_query){.offset = queries[i].offset};
    module_cache_read(module);
    struct arena scratch = {.supplier = &arena_heap};
    if (!answer_queries(module, queries, count, &scratch))
        error_out_of_memory(&module->error);
    arena_release(&scratch);
    return module->error.status != FAULTLINE_ERROR_MEMORY;
}
