/* Many look-ups in one module. Each unit is read once, and units are read in parallel. */
#ifndef FAULTLINE_SYMBOLIZER_BATCH_H
#define FAULTLINE_SYMBOLIZER_BATCH_H

#include "symbolizer/module.h"

/* The queries that fall in one unit, or in none, in the order of their offsets. */
struct batch_task {
    struct symbols_module *module;
    struct worker *worker;
    struct unit *unit; /* may be NULL */
    struct symbols_query **queries;
    size_t count;
};

typedef void batch_handler(void *context, const struct batch_task *task);

/* Calls the handler for each task, on several threads at once. By then each query's `end` is where
 * its unit ends. Failures are noted in the module. */
void batch_run(struct symbols_module *module, struct symbols_query *const *queries, size_t count,
               batch_handler *handle, void *context);

/* Where the unit that holds an offset ends, or where the next unit begins. */
uint64_t batch_find_unit_end(struct symbols_module *module, uint64_t offset);

/* For a handler: finds the frames of a query in the task's unit, and lowers its `end`. The frames
 * go in `arena` and their strings in the worker's. */
void batch_answer(const struct batch_task *task, struct symbols_query *query, struct arena *arena);

#endif
