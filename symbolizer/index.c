/* The index is made of ordinary look-ups, each starting where the last answer ends, so the two
 * cannot disagree. */
#include "symbolizer/index.h"

#include "symbolizer/batch.h"

/* Workers take turns at the writer, with this many answers each time. */
enum { ANSWERS_AT_ONCE = 512 };

struct indexing {
    struct answer_writer *writer;
    pthread_mutex_t lock;
};

/* Adds some answers from the start of a range. Returns where the rest begins. */
static uint64_t add_some(struct indexing *indexing, const struct batch_task *task, uint64_t offset,
                         uint64_t end)
{
    struct symbols_query answers[ANSWERS_AT_ONCE];
    struct arena frames = {.supplier = &arena_heap};
    size_t count = 0;
    for (; count < COUNT(answers) && offset < end; offset = answers[count++].end) {
        answers[count] = (struct symbols_query){offset, end};
        batch_answer(task, &answers[count], &frames);
    }
    pthread_mutex_lock(&indexing->lock);
    for (size_t i = 0; i < count; i++)
        answer_writer_add(indexing->writer, &answers[i]);
    pthread_mutex_unlock(&indexing->lock);
    arena_release(&frames);
    return offset;
}

static void add_unit(void *indexing, const struct batch_task *task)
{
    for (size_t i = 0; i < task->count; i++) {
        uint64_t end = MIN(task->queries[i]->end, STORED_OFFSET_LIMIT);
        for (uint64_t offset = task->queries[i]->offset; offset < end;)
            offset = add_some(indexing, task, offset, end);
    }
}

/* The workers forget the names that they made the other way. */
static void keep_names_mangled(struct symbols_module *module, bool keeps_mangled)
{
    for (size_t i = 0; i < COUNT(module->workers); i++) {
        unit_reader_close(&module->workers[i].units);
        module->workers[i].units.context.names.keeps_mangled = keeps_mangled;
    }
}

void index_build(struct symbols_module *module, struct answer_writer *writer)
{
    struct arena arena = {.supplier = &arena_heap};
    struct symbols_query *starts = NULL;
    size_t count = 0;
    for (uint64_t offset = 0; offset < STORED_OFFSET_LIMIT && ARENA_APPEND(&arena, starts, count);
         offset = batch_find_unit_end(module, offset))
        starts[count - 1].offset = offset;
    struct symbols_query **pointers = ARENA_ARRAY(&arena, struct symbols_query *, count);
    for (size_t i = 0; pointers && i < count; i++)
        pointers[i] = &starts[i];
    keep_names_mangled(module, true);
    if (arena.exhausted)
        error_out_of_memory(&module->error);
    else
        batch_run(module, pointers, count, add_unit,
                  &(struct indexing){writer, PTHREAD_MUTEX_INITIALIZER});
    keep_names_mangled(module, false);
    arena_release(&arena);
}
