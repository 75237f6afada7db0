#include "tracer/watch/loop.h"

#include "base/clock.h"
#include "base/text.h"
#include "tracer/watch/oom.h"
#include "tracer/watch/stops.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKER_LIMIT = 16 };

struct stop {
    pid_t tid;
    int status;
};

/* A process from its death's first stop until it is gone. */
struct dying {
    struct dying *next;
    pid_t pid, parent;
    int signal;
    pid_t worker; /* while there is one, the process's stops are held */
    struct stop *held;
    size_t held_count;
    struct arena arena;
};

struct watcher {
    const struct watch_settings *settings;
    pid_t program; /* 0 once it has ended */
    struct stat output;
    struct faults faults;
    struct dying *dying;
    size_t worker_count;
    struct child_death {
        pid_t parent;
        int signal;
        uint64_t time;
    } child_deaths[61]; /* the latest, by a hash of the parent */
};

static volatile sig_atomic_t second_has_passed;

static void on_timer(int number)
{
    (void)number;
    second_has_passed = true;
}

static struct dying *find_dying(const struct watcher *watcher, pid_t tid)
{
    struct dying *dying = watcher->dying;
    while (dying && !tracee_belongs_to(tid, dying->pid))
        dying = dying->next;
    return dying;
}

static void hold_or_resume(struct dying *dying, struct stop stop)
{
    if (dying && dying->worker && ARENA_APPEND(&dying->arena, dying->held, dying->held_count))
        dying->held[dying->held_count - 1] = stop;
    else
        stop_resume(stop.tid, stop.status);
}

/* Whoever reads the program's stderr to its end must not wait for a daemon's watcher. So we close
 * ours with the program, and after that print only for a process that still has the same file. */
static int open_output(const struct watcher *watcher, pid_t tid)
{
    char path[32];
    struct stat status;
    text_print(path, sizeof path, "/proc/%d/fd/%d", tid, STDERR_FILENO);
    bool is_inherited = !watcher->program && stat(path, &status) == 0 &&
                        status.st_dev == watcher->output.st_dev &&
                        status.st_ino == watcher->output.st_ino;
    int fd =
        is_inherited ? open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK | O_CLOEXEC) : -1;
    return fd >= 0 ? fd : fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
}

static struct child_death *child_death_of(struct watcher *watcher, pid_t parent)
{
    return &watcher->child_deaths[(size_t)parent % COUNT(watcher->child_deaths)];
}

static void note_child_death(struct watcher *watcher, const struct dying *child)
{
    *child_death_of(watcher, child->parent) =
        (struct child_death){child->parent, child->signal, clock_read(CLOCK_MONOTONIC)};
}

/* A shell runs its last command in its own place, and that program has lost no child. */
static void forget_child_death(struct watcher *watcher, pid_t pid)
{
    if (child_death_of(watcher, pid)->parent == pid)
        *child_death_of(watcher, pid) = (struct child_death){0};
}

static bool has_just_lost_child(struct watcher *watcher, pid_t pid, int signal)
{
    struct child_death latest = *child_death_of(watcher, pid);
    return latest.parent == pid && latest.signal == signal &&
           clock_read(CLOCK_MONOTONIC) - latest.time < 5 * SECOND;
}

static void release(struct watcher *watcher, struct dying *dying)
{
    watcher->worker_count -= dying->worker != 0;
    dying->worker = 0;
    for (size_t i = 0; i < dying->held_count; i++)
        stop_resume(dying->held[i].tid, dying->held[i].status);
    dying->held_count = 0;
    arena_release(&dying->arena);
}

/* Of a thread, a worker or a helper. A process's main thread is the last to be seen ending. */
static void on_end(struct watcher *watcher, pid_t pid)
{
    faults_forget_thread(&watcher->faults, pid);
    if (pid == watcher->program) {
        watcher->program = 0;
        dup2(STDOUT_FILENO, STDERR_FILENO);
    }
    for (struct dying **link = &watcher->dying, *dying; (dying = *link) != NULL;
         link = &dying->next) {
        if (dying->worker != pid && dying->pid != pid)
            continue;
        note_child_death(watcher, dying);
        release(watcher, dying);
        if (dying->pid == pid) {
            *link = dying->next;
            free(dying);
        }
        return;
    }
}

/* So that a thousand processes that are killed at once do not start a thousand workers. */
static void wait_for_oldest_worker(struct watcher *watcher)
{
    pid_t oldest = 0;
    for (const struct dying *dying = watcher->dying; dying; dying = dying->next)
        oldest = dying->worker ? dying->worker : oldest;
    while (waitpid(oldest, NULL, 0) < 0 && errno == EINTR)
        continue;
    on_end(watcher, oldest);
}

static struct dying *begin_dying(struct watcher *watcher, struct death *death)
{
    struct tracee_status status;
    death->is_out_of_memory = death->signal.number == SIGKILL && oom_claim_kill(death->tid);
    struct dying *dying = tracee_read_status(death->tid, &status) ? malloc(sizeof *dying) : NULL;
    if (!dying)
        return NULL;
    death->follows_child = has_just_lost_child(watcher, status.pid, death->signal.number);
    if (watcher->worker_count == WORKER_LIMIT)
        wait_for_oldest_worker(watcher);
    int output = open_output(watcher, death->tid);
    pid_t worker = death_report(death, &watcher->faults, watcher->settings, output);
    close(output);
    watcher->worker_count += worker != 0;
    *dying = (struct dying){watcher->dying,       status.pid, status.parent,
                            death->signal.number, worker,     .arena.supplier = &arena_heap};
    watcher->dying = dying;
    note_child_death(watcher, dying);
    return dying;
}

static void on_stop(struct watcher *watcher, struct stop stop)
{
    struct death death;
    struct dying *dying = find_dying(watcher, stop.tid);
    if (stop_is_exec(stop.status))
        forget_child_death(watcher, stop.tid);
    if (!dying && stop_is_death(stop.tid, stop.status, &watcher->faults, &death))
        dying = begin_dying(watcher, &death);
    hold_or_resume(dying, stop);
}

/* We do not see the end of a PID 1 that we have let go of, and its pid will be used again. */
static void forget_departed(struct watcher *watcher)
{
    for (struct dying *dying = watcher->dying, *next; dying; dying = next) {
        next = dying->next;
        if (!tracee_belongs_to(dying->pid, dying->pid))
            on_end(watcher, dying->pid);
    }
}

void loop_run(pid_t program, const struct watch_settings *settings)
{
    struct watcher watcher = {settings, program};
    fstat(STDERR_FILENO, &watcher.output);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timer}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{.tv_sec = 1}, {.tv_sec = 1}}, NULL);
    for (;;) {
        int status;
        pid_t tid = waitpid(-1, &status, __WALL);
        if (tid < 0 && errno != EINTR)
            return;
        if (tid > 0 && WIFSTOPPED(status))
            on_stop(&watcher, (struct stop){tid, status});
        else if (tid > 0)
            on_end(&watcher, tid);
        if (second_has_passed) {
            second_has_passed = false;
            oom_sample();
            forget_departed(&watcher);
        }
    }
}
