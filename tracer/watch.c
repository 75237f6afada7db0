#include "tracer/watch.h"

#include "base/clock.h"
#include "base/file.h"
#include "tracer/snapshot/tracee.h"
#include "tracer/watch/loop.h"
#include "tracer/watch/oom.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    OPTIONS = PTRACE_O_TRACEEXIT | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
              PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD
};

struct start {
    struct watch_settings settings;
    pid_t program;
    bool adopts_orphans;
    bool has_stderr;
    int sockets[2]; /* the program's end, and the watcher's */
};

static bool receive(int socket, void *message, size_t size)
{
    return TEMP_FAILURE_RETRY(recv(socket, message, size, MSG_WAITALL)) == (ssize_t)size;
}

/* The watcher must keep no pipe from ending, and no file system busy. */
static void close_descriptors(const struct start *start)
{
    struct directory_reader list = {.fd = open("/proc/self/fd", O_RDONLY | O_DIRECTORY)};
    for (const char *name; (name = directory_next(&list, NULL)) != NULL;) {
        int fd = (int)strtol(name, NULL, 10);
        if (fd != list.fd && (fd != STDERR_FILENO || !start->has_stderr))
            close(fd);
    }
    close(list.fd);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

/* In a process group of its own, out of reach of the terminal's signals. A new session would also
 * get a new share of the CPU, and a program with a higher priority would then wait for us. */
static void step_aside(void)
{
    sigset_t none;
    sigemptyset(&none);
    setpgid(0, 0);
    signal(SIGTTOU, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_NAME, "faultline-trace");
    prctl(PR_SET_CHILD_SUBREAPER, 1L); /* a program that is PID 1 must not inherit our helpers */
    (void)!chdir("/");
}

/* Each fork and exit waits for us. Since Linux 6.12, a thread that asks for a short time slice gets
 * a busy CPU sooner, though no larger share of it. */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.flags = 1; /* SCHED_FLAG_RESET_ON_FORK: our workers compute at length */
    attributes.runtime = 100 * MICROSECOND;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/* Whoever made our PID namespace may have left the /proc of another, where our ids mean others. */
static bool find_own_proc(struct faultline_error *error)
{
    char link[16] = "";
    if (readlink("/proc/self", link, sizeof link - 1) > 0 && strtol(link, NULL, 10) == getpid())
        return true;
    return (unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0 &&
            mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0) ||
           error_set(error, FAULTLINE_ERROR_SYSTEM, "ptrace needs the /proc of this PID namespace");
}

static bool attach(const struct start *start)
{
    int socket = start->sockets[1];
    pid_t self = getpid();
    struct faultline_error error = {FAULTLINE_OK};
    close(start->sockets[0]);
    if (send(socket, &self, sizeof self, 0) < 0 || !receive(socket, &(char){0}, 1))
        return false;
    if (find_own_proc(&error)) {
        oom_begin();
        if (!tracee_request(PTRACE_SEIZE, start->program, OPTIONS))
            tracee_explain_refusal(start->program, errno, &error);
    }
    send(socket, &error, sizeof error, 0);
    return error.status == FAULTLINE_OK;
}

/* The watcher becomes an orphan, unless the program would adopt it. It then stays a child that has
 * no exit signal, which wait() does not see. */
static int run_watcher(void *argument)
{
    struct start *start = argument;
    if (!start->adopts_orphans && fork() != 0)
        _exit(0);
    watch_settings_read(&start->settings);
    step_aside();
    ask_for_short_slices();
    if (attach(start)) {
        close_descriptors(start);
        loop_run(start->program, &start->settings);
    }
    _exit(0);
}

static pid_t clone_watcher(struct start *start)
{
    const size_t size = 8 * MIB;
    char *stack =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    return stack == MAP_FAILED ? -1 : clone(run_watcher, stack + size, 0, start);
}

static bool await_attachment(int socket, struct faultline_error *error)
{
    pid_t watcher;
    bool has_answered = receive(socket, &watcher, sizeof watcher);
    if (has_answered) {
        prctl(PR_SET_PTRACER, (unsigned long)watcher); /* Yama would allow only an ancestor */
        has_answered =
            send(socket, "", 1, MSG_NOSIGNAL) == 1 && receive(socket, error, sizeof *error);
        prctl(PR_SET_PTRACER, 0L);
    }
    return has_answered ? error->status == FAULTLINE_OK
                        : error_set(error, FAULTLINE_ERROR_SYSTEM,
                                    "the watcher has died: a seccomp filter may forbid ptrace");
}

bool watch_this_process(const char *root, const char *reporter, const char *uploader,
                        struct faultline_error *error)
{
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    struct start start = {{.report.root = root, .reporter = reporter, .uploader = uploader},
                          getpid(),
                          getpid() == 1 || is_subreaper,
                          fcntl(STDERR_FILENO, F_GETFD) >= 0};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, start.sockets) != 0)
        return error_from_errno(error, "cannot start the watcher");
    pid_t child = clone_watcher(&start);
    if (child < 0)
        error_from_errno(error, "cannot start the watcher");
    close(start.sockets[1]);
    if (child > 0 && !start.adopts_orphans)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, __WALL));
    bool is_attached = child > 0 && await_attachment(start.sockets[0], error);
    close(start.sockets[0]);
    return is_attached;
}
