/* Stopping the threads of another process. Nothing here consumes an event of wait(), so a watcher
 * finds each stop in its loop, and a tracer that ends loses no signal. */
#ifndef FAULTLINE_TRACER_SNAPSHOT_THREADS_H
#define FAULTLINE_TRACER_SNAPSHOT_THREADS_H

#include "tracer/snapshot/snapshot.h"

/* Becomes the tracer of a process's threads, which go on running. Returns the id of one, or 0. */
pid_t threads_seize(pid_t pid, struct faultline_error *error);

/* Lists the threads in the report, and reads their registers once they have stopped. A thread that
 * is stuck in the kernel gives only its sp and pc. The main thread comes first, if it lives. */
void threads_stop(struct snapshot *snapshot);

/* This needs no stop. */
void threads_read_names(struct snapshot *snapshot);

#endif
