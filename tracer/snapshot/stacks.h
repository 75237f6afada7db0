/* The stacks of another process. They are copied generously, walked as those of a core are, and
 * then cut down to what the handler would have kept. */
#ifndef FAULTLINE_TRACER_SNAPSHOT_STACKS_H
#define FAULTLINE_TRACER_SNAPSHOT_STACKS_H

#include "symbolizer/symbols.h"
#include "tracer/snapshot/snapshot.h"

/* Copies each stopped thread's stack, with the code at its pc and the mutex that it waits for. The
 * report must have a crashed thread. */
void stacks_copy(struct snapshot *snapshot);

/* Also copies the stack on which a thread was earlier, with these registers. */
void stacks_copy_earlier(struct snapshot *snapshot, const struct report_thread *thread,
                         const struct registers *registers);

/* A session that finds the process's files. The snapshot must outlive it. */
struct symbols *stacks_open_symbols(const struct snapshot *snapshot, struct faultline_error *error);

/* Walks the threads that have not been walked. */
bool stacks_walk(struct snapshot *snapshot, struct symbols *symbols, struct faultline_error *error);

/* Drops and erases what a report must not hold, and names generated code. `is_stopped` says that
 * the process's memory is still as it was, so that more of it can be read. */
bool stacks_condense(struct snapshot *snapshot, bool is_stopped, struct faultline_error *error);

#endif
