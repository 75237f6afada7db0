/* A report of another process, while it is being made. The steps are, in order:
 *
 *   snapshot_begin()         the memory map and the modules
 *   threads_stop()           the registers
 *   stacks_copy()            the memory that the walker may need
 *   snapshot_describe()      the rest; from here on the process may run again
 *   stacks_walk(), stacks_condense(), save_report() */
#ifndef FAULTLINE_TRACER_SNAPSHOT_SNAPSHOT_H
#define FAULTLINE_TRACER_SNAPSHOT_SNAPSHOT_H

#include "report/process/beacon.h"
#include "report/process/process.h"
#include "tracer/snapshot/tracee.h"

struct snapshot {
    struct report *report; /* its threads have our ids until snapshot_use_inner_ids() */
    struct tracee_status status;
    char proc[24]; /* the folder in /proc of a thread that lives; the main one may have exited */

    int memory_fd;             /* -1 if the process lets nobody read it */
    struct memory_probe probe; /* reads from that */
    struct process_layout layout;

    /* For finding its files, even when it is gone. The root is -1 if its mounts are ours. */
    int executable_fd, root_fd;
    char sysroot[32];

    struct beacon_settings settings; /* its own if it links Faultline, and else the caller's */
    const char *run_file;            /* the path of the one that holds its journal, or NULL */
};

/* `tid` is any thread that the caller traces. Call snapshot_end() even after a failure. */
bool snapshot_begin(struct snapshot *snapshot, pid_t tid, const struct beacon_settings *settings,
                    struct faultline_error *error);
void snapshot_end(struct snapshot *snapshot);

/* Reads the memory map and the modules again. */
void snapshot_list_modules(struct snapshot *snapshot);

/* Adds the limits, the machine and what follows from the settings. */
void snapshot_describe(struct snapshot *snapshot);

/* Gives the process and its threads the ids that they have in their own PID namespace, which are
 * those that their mutexes and signals hold. */
void snapshot_use_inner_ids(struct snapshot *snapshot);

/* NULL if the report has no such thread. */
struct report_thread *snapshot_find_thread(const struct snapshot *snapshot, pid_t tid);

/* The sysroot under which its files are, or NULL. */
static inline const char *snapshot_sysroot(const struct snapshot *snapshot)
{
    return snapshot->root_fd >= 0 ? snapshot->sysroot : NULL;
}

#endif
