#include "tracer/snapshot/threads.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

/* How long no thread must have stopped before we ask why, and before we give one up. */
#define QUIET_TIME (500 * MICROSECOND)
#define STUCK_LIMIT (20 * MILLISECOND)
#define RUNNING_LIMIT (2 * SECOND)

/* Returns 0 at the end, and closes the list then. */
static pid_t next_tid(struct directory_reader *list)
{
    const char *name = list->fd >= 0 ? directory_next(list, NULL) : NULL;
    if (!name && list->fd >= 0)
        close(list->fd);
    return name ? (pid_t)strtol(name, NULL, 10) : 0;
}

pid_t threads_seize(pid_t pid, struct faultline_error *error)
{
    struct directory_reader list = {.fd = proc_open_tasks(pid)};
    pid_t seized = 0, refused = pid;
    int cause = ESRCH;
    for (pid_t tid; (tid = next_tid(&list)) != 0;) {
        if (tracee_request(PTRACE_SEIZE, tid, 0)) {
            seized = seized ? seized : tid;
            continue;
        }
        cause = errno;
        if (!tracee_read_status(refused, &(struct tracee_status){0}))
            refused = tid;
    }
    if (!seized)
        tracee_explain_refusal(refused, cause, error);
    return seized;
}

static int by_number(const void *a, const void *b)
{
    return *(const pid_t *)a - *(const pid_t *)b;
}

static pid_t *sort_ids(const struct report *report)
{
    pid_t *ids = ARENA_ARRAY(report->arena, pid_t, report->thread_count + 1);
    for (size_t i = 0; ids && i < report->thread_count; i++)
        ids[i] = (pid_t)report->threads[i].tid;
    if (ids)
        qsort(ids, report->thread_count, sizeof *ids, by_number);
    return ids;
}

/* glibc gives the kernel an address in the thread's control block, which tops its stack. */
static uint64_t find_stack_top(pid_t tid)
{
    void *head;
    size_t size;
    return syscall(SYS_get_robust_list, tid, &head, &size) == 0 ? (uintptr_t)head : 0;
}

/* Adds the threads that the report lacks. */
static void list_new(struct snapshot *snapshot)
{
    struct report *report = snapshot->report;
    size_t known_count = report->thread_count;
    const pid_t *known = sort_ids(report);
    struct directory_reader list = {.fd = proc_open_tasks(snapshot->status.pid)};
    for (pid_t tid; (tid = next_tid(&list)) != 0;) {
        if (known && !bsearch(&tid, known, known_count, sizeof tid, by_number) &&
            report->thread_count < REPORT_THREAD_LIMIT &&
            ARENA_APPEND(report->arena, report->threads, report->thread_count))
            report->threads[report->thread_count - 1] =
                (struct report_thread){(uint32_t)tid, "", .stack_top = find_stack_top(tid)};
    }
}

static void interrupt(pid_t tid)
{
    if (!tracee_request(PTRACE_INTERRUPT, tid, 0) && tracee_request(PTRACE_SEIZE, tid, 0))
        tracee_request(PTRACE_INTERRUPT, tid, 0);
}

/* Returns whether to wait no longer for the thread. One that is gone loses its name. */
static bool give_up(struct snapshot *snapshot, struct report_thread *thread, uint64_t quiet_time)
{
    struct tracee_status status;
    if (!tracee_read_status((pid_t)thread->tid, &status)) {
        thread->name = NULL;
        return true;
    }
    bool is_ours = status.tracer == syscall(SYS_gettid);
    if (is_ours && quiet_time < (status.state == 'D' ? STUCK_LIMIT : RUNNING_LIMIT))
        return false;
    if (tracee_read_registers((pid_t)thread->tid, &thread->registers))
        return true;
    struct report *report = snapshot->report;
    int tasks_fd = proc_open_tasks(status.pid);
    proc_read_position(tasks_fd, thread->tid, report->cpu, &thread->registers);
    close(tasks_fd);
    REPORT_OMIT(report, "Thread %d %s, so most of its registers are unknown.", status.inner_tid,
                is_ours ? "is stuck in the kernel" : "could not be traced");
    return true;
}

/* `awaited` holds indexes of threads. Returns how many are left in it. */
static size_t poll_threads(struct snapshot *snapshot, size_t *awaited, size_t count,
                           uint64_t quiet_time)
{
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        struct report_thread *thread = &snapshot->report->threads[awaited[i]];
        if (!tracee_read_registers((pid_t)thread->tid, &thread->registers) &&
            (quiet_time < QUIET_TIME || !give_up(snapshot, thread, quiet_time)))
            awaited[left++] = awaited[i];
    }
    return left;
}

static void stop_from(struct snapshot *snapshot, size_t first)
{
    const struct report *report = snapshot->report;
    size_t count = report->thread_count - first;
    size_t *awaited = ARENA_ARRAY(report->arena, size_t, count);
    for (size_t i = 0; awaited && i < count; i++) {
        awaited[i] = first + i;
        interrupt((pid_t)report->threads[first + i].tid);
    }
    for (uint64_t progress = clock_read(CLOCK_MONOTONIC); awaited && count > 0;) {
        size_t left =
            poll_threads(snapshot, awaited, count, clock_read(CLOCK_MONOTONIC) - progress);
        if (left < count)
            progress = clock_read(CLOCK_MONOTONIC);
        else
            nanosleep(&(struct timespec){0, 20 * MICROSECOND}, NULL);
        count = left;
    }
}

static void drop_gone(struct report *report)
{
    size_t kept = 0;
    for (size_t i = 0; i < report->thread_count; i++)
        if (report->threads[i].name)
            report->threads[kept++] = report->threads[i];
    report->thread_count = kept;
}

/* A thread may start another until it has stopped, so the list is read until it holds no news. */
void threads_stop(struct snapshot *snapshot)
{
    enum { ROUND_LIMIT = 16 };
    struct report *report = snapshot->report;
    for (unsigned round = 0; round < ROUND_LIMIT; round++) {
        size_t first = report->thread_count;
        list_new(snapshot);
        if (first == report->thread_count)
            break;
        stop_from(snapshot, first);
    }
    if (report->thread_count == REPORT_THREAD_LIMIT)
        REPORT_OMIT(report, "Only the first %d threads are read.", REPORT_THREAD_LIMIT);
    drop_gone(report);
    if (report->thread_count > 0 && report->module_count == 0 && snapshot->memory_fd >= 0)
        REPORT_OMIT(report, "No modules were found: the program may be for another CPU.");
}

void threads_read_names(struct snapshot *snapshot)
{
    struct report *report = snapshot->report;
    int tasks_fd = proc_open_tasks(snapshot->status.pid);
    for (size_t i = 0; i < report->thread_count; i++) {
        char *name = arena_allocate(report->arena, PROC_NAME_SIZE, 1);
        if (!name)
            break;
        proc_read_name(tasks_fd, report->threads[i].tid, name);
        report->threads[i].name = name;
    }
    close(tasks_fd);
}
