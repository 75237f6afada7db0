/* Independent tasks, spread over the CPUs that this process may use. */
#ifndef FAULTLINE_BASE_PARALLEL_H
#define FAULTLINE_BASE_PARALLEL_H

#include <stddef.h>
#include <stdint.h>

enum { PARALLEL_WORKER_LIMIT = 8 };

/* `worker` is below the limit, and no two tasks that run at once have the same. */
typedef void parallel_task(void *context, size_t task, size_t worker);

/* Starts the tasks in order and returns when all are done. The caller's thread takes part, so it
 * works even where no thread can be made. */
void parallel_run(parallel_task *run, void *context, size_t task_count);

/* The same, but with no thread if the tasks read so few bytes that one would cost more than it
 * saves. */
void parallel_run_if_large(parallel_task *run, void *context, size_t task_count, uint64_t bytes);

#endif
