#include "tracer/capture.h"

#include "base/clock.h"
#include "tracer/snapshot/linked.h"
#include "tracer/snapshot/restart.h"
#include "tracer/snapshot/save.h"
#include "tracer/snapshot/stacks.h"
#include "tracer/snapshot/threads.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

enum { TRACING_SECONDS = 10 };

struct job {
    struct snapshot *snapshot;
    pid_t pid;
    bool succeeded;
    struct faultline_error error;
};

/* The map is read while the process runs, and may lack a new thread's stack or a new library. */
static bool is_map_stale(const struct report *report)
{
    for (size_t i = 0; i < report->thread_count; i++) {
        const struct report_thread *thread = &report->threads[i];
        const struct report_mapping *stack =
            report_find_mapping(report, report_thread_sp(report, thread));
        if (!stack || !(stack->permissions & MAPPING_WRITE) ||
            !report_find_mapping(report, thread->registers.value[report->cpu->pc]))
            return true;
    }
    return false;
}

/* It is a thread of its own, because the kernel lets go of a tracer's threads when it ends: all at
 * once, with their pending signals, and even one that has not stopped yet. */
static void *trace(void *argument)
{
    struct job *job = argument;
    struct snapshot *snapshot = job->snapshot;
    pid_t tid = threads_seize(job->pid, &job->error);
    if (!tid || !snapshot_begin(snapshot, tid, &(struct beacon_settings){0}, &job->error))
        return NULL;
    struct report *report = snapshot->report;
    threads_stop(snapshot);
    for (size_t i = 0; i < report->thread_count; i++)
        restart_interrupted_call((pid_t)report->threads[i].tid);
    if (is_map_stale(report))
        snapshot_list_modules(snapshot);
    report->crashed_thread = report->threads;
    job->succeeded = report->thread_count > 0 || error_set(&job->error, FAULTLINE_ERROR_NOT_FOUND,
                                                           "process %d has ended", job->pid);
    if (job->succeeded)
        stacks_copy(snapshot);
    return NULL;
}

/* Reading a process's memory can wait for a lock that one of its stuck threads holds. */
static bool trace_with_deadline(struct snapshot *snapshot, pid_t pid, struct faultline_error *error)
{
    static struct job job; /* the thread may outlive this call */
    job = (struct job){snapshot, pid};
    pthread_t thread;
    struct timespec deadline =
        clock_timespec(clock_read(CLOCK_REALTIME) + TRACING_SECONDS * SECOND);
    if ((errno = pthread_create(&thread, NULL, trace, &job)) != 0)
        return error_from_errno(error, "cannot start a thread");
    if (pthread_timedjoin_np(thread, NULL, &deadline) != 0)
        return error_set(error, FAULTLINE_ERROR_SYSTEM,
                         "the kernel did not let us read process %d within %d s", pid,
                         TRACING_SECONDS);
    *error = job.error;
    return job.succeeded;
}

/* Ctrl-Z must not stop us while we hold the process, and each of its stops would raise SIGCHLD. */
static bool trace_undisturbed(struct snapshot *snapshot, pid_t pid, struct faultline_error *error)
{
    sigset_t held, before;
    sigemptyset(&held);
    sigaddset(&held, SIGTSTP);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, NULL);
    bool traced = trace_with_deadline(snapshot, pid, error);
    if (traced)
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    return traced;
}

bool capture_process(struct snapshot *snapshot, pid_t pid, const char *root, char path[PATH_MAX],
                     struct faultline_error *error)
{
    struct beacon beacon;
    if (!trace_undisturbed(snapshot, pid, error))
        return false;
    snapshot->report->kind = REPORT_REQUESTED;
    snapshot->report->reason = "faultline capture";
    threads_read_names(snapshot);
    if (linked_find(snapshot, &beacon))
        linked_read(snapshot, &beacon);
    snapshot_describe(snapshot);
    snapshot_use_inner_ids(snapshot);
    struct symbols *symbols = stacks_open_symbols(snapshot, error);
    bool walked = symbols && stacks_walk(snapshot, symbols, error);
    symbols_close(symbols);
    return walked && stacks_condense(snapshot, false, error) &&
           save_report(snapshot, root, path, error);
}
