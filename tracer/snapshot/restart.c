#include "tracer/snapshot/restart.h"

#ifdef __x86_64__

#include "base/clock.h"
#include "base/macros.h"
#include "tracer/snapshot/tracee.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

enum { RESTART_UNLESS_HANDLED = -514 }; /* the kernel's ERESTARTNOHAND */
enum { PIDFD_OPEN = 434, PIDFD_GETFD = 438, EPOLL_PWAIT2 = 441 };

#define NO_TIMEOUT UINT64_MAX
#define UNKNOWN_TIMEOUT 0
#define RESTART_LIMIT (10 * SECOND) /* for a call whose timeout is unknown */

/* ---- The calls and their timeouts ---- */

/* Those that signal(7) lists, but for connect(), which cannot be repeated. */
static const struct call_type {
    short number;
    enum { UNTIMED, MILLISECONDS, TIMESPEC, RECEIVING, SENDING } timeout;
    unsigned argument; /* the index of the timeout, or of the socket that has it */
    int result;        /* of a call that times out */
} call_types[] = {
    {SYS_epoll_wait, MILLISECONDS, 3, 0},
    {SYS_epoll_pwait, MILLISECONDS, 3, 0},
    {EPOLL_PWAIT2, TIMESPEC, 3, 0},
    {SYS_io_getevents, TIMESPEC, 4, 0},
    {SYS_rt_sigtimedwait, TIMESPEC, 2, -EAGAIN},
    {SYS_semtimedop, TIMESPEC, 3, -EAGAIN},
    {SYS_semop, UNTIMED, 0, 0},
    {SYS_accept, RECEIVING, 0, -EAGAIN},
    {SYS_accept4, RECEIVING, 0, -EAGAIN},
    {SYS_read, RECEIVING, 0, -EAGAIN},
    {SYS_readv, RECEIVING, 0, -EAGAIN},
    {SYS_recvfrom, RECEIVING, 0, -EAGAIN},
    {SYS_recvmsg, RECEIVING, 0, -EAGAIN},
    {SYS_recvmmsg, RECEIVING, 0, -EAGAIN},
    {SYS_write, SENDING, 0, -EAGAIN},
    {SYS_writev, SENDING, 0, -EAGAIN},
    {SYS_sendto, SENDING, 0, -EAGAIN},
    {SYS_sendmsg, SENDING, 0, -EAGAIN},
};

/* NULL unless one of them is about to return EINTR. */
static const struct call_type *find_interrupted(pid_t tid, struct user_regs_struct *registers)
{
    enum { CODE_SEGMENT_OF_64_BITS = 0x33 };
    if (ptrace(PTRACE_GETREGS, tid, NULL, registers) != 0 || (long)registers->rax != -EINTR ||
        registers->cs != CODE_SEGMENT_OF_64_BITS)
        return NULL;
    for (size_t i = 0; i < COUNT(call_types); i++)
        if (call_types[i].number == (long)registers->orig_rax)
            return &call_types[i];
    return NULL;
}

static uint64_t to_timeout(uint64_t seconds, uint64_t nanoseconds)
{
    return seconds > INT32_MAX ? NO_TIMEOUT : seconds * SECOND + nanoseconds;
}

static uint64_t read_timespec(pid_t tid, uintptr_t address)
{
    errno = 0;
    long seconds = ptrace(PTRACE_PEEKDATA, tid, (void *)address, NULL);
    long nanoseconds = ptrace(PTRACE_PEEKDATA, tid, (void *)(address + sizeof seconds), NULL);
    return errno ? UNKNOWN_TIMEOUT : to_timeout((uint64_t)seconds, (uint64_t)nanoseconds);
}

static uint64_t read_socket_timeout(pid_t tid, int fd, int option)
{
    struct tracee_status status;
    int process = tracee_read_status(tid, &status) ? (int)syscall(PIDFD_OPEN, status.pid, 0) : -1;
    if (process < 0)
        return UNKNOWN_TIMEOUT;
    int copy = (int)syscall(PIDFD_GETFD, process, fd, 0);
    close(process);
    if (copy < 0)
        return UNKNOWN_TIMEOUT;
    struct timeval timeout = {0};
    getsockopt(copy, SOL_SOCKET, option, &timeout, &(socklen_t){sizeof timeout});
    close(copy);
    return to_timeout((uint64_t)timeout.tv_sec, (uint64_t)timeout.tv_usec * MICROSECOND);
}

static uint64_t read_timeout(pid_t tid, const struct call_type *type,
                             const struct user_regs_struct *registers)
{
    const uint64_t arguments[] = {registers->rdi, registers->rsi, registers->rdx, registers->r10,
                                  registers->r8};
    uint64_t value = arguments[type->argument];
    if (type->timeout == MILLISECONDS)
        return (int)value < 0 ? NO_TIMEOUT : (unsigned)value * MILLISECOND;
    if (type->timeout == TIMESPEC)
        return value ? read_timespec(tid, value) : NO_TIMEOUT;
    if (type->timeout == UNTIMED)
        return NO_TIMEOUT;
    return read_socket_timeout(tid, (int)value,
                               type->timeout == RECEIVING ? SO_RCVTIMEO : SO_SNDTIMEO);
}

/* ---- Following a restarted call ---- */

struct call {
    struct call *next;
    pid_t tid;
    enum { RESTARTING, WAITING, INTERRUPTED } state;
    uint64_t pc, sp;
    uint64_t deadline; /* counted from the first restart, since we did not see the call begin */
    int late_result;
};

static struct call *calls;

static struct call **find_call(pid_t tid)
{
    struct call **link = &calls;
    while (*link && (*link)->tid != tid)
        link = &(*link)->next;
    return link;
}

/* NULL if the call needs no following. */
static struct call *add_call(pid_t tid, const struct call_type *type,
                             const struct user_regs_struct *registers)
{
    uint64_t timeout = read_timeout(tid, type, registers);
    struct call *call = timeout == NO_TIMEOUT ? NULL : malloc(sizeof *call);
    if (!call)
        return NULL;
    bool is_known = timeout != UNKNOWN_TIMEOUT;
    *call = (struct call){calls,
                          tid,
                          .pc = registers->rip,
                          .sp = registers->rsp,
                          .deadline =
                              clock_read(CLOCK_MONOTONIC) + (is_known ? timeout : RESTART_LIMIT),
                          .late_result = is_known ? type->result : -EINTR};
    return calls = call;
}

static void set_result(pid_t tid, long result)
{
    ptrace(PTRACE_POKEUSER, tid, (void *)offsetof(struct user_regs_struct, rax), (void *)result);
}

void restart_forget_call(pid_t tid)
{
    struct call **link = find_call(tid), *call = *link;
    if (call)
        *link = call->next;
    free(call);
}

void restart_interrupted_call(pid_t tid)
{
    if (find_interrupted(tid, &(struct user_regs_struct){0}))
        set_result(tid, RESTART_UNLESS_HANDLED);
}

bool restart_with_deadline(pid_t tid)
{
    struct user_regs_struct registers;
    struct call *call = *find_call(tid);
    const struct call_type *type = find_interrupted(tid, &registers);
    if (!type)
        return call != NULL; /* a second signal may come before the call has begun again */
    if (call && clock_read(CLOCK_MONOTONIC) >= call->deadline) {
        set_result(tid, call->late_result);
        call->state = INTERRUPTED;
        return true;
    }
    call = call ? call : add_call(tid, type, &registers);
    if (call)
        call->state = RESTARTING;
    set_result(tid, RESTART_UNLESS_HANDLED);
    return call != NULL;
}

bool restart_follow_call(pid_t tid)
{
    struct user_regs_struct registers;
    struct call *call = *find_call(tid);
    bool is_same = call && ptrace(PTRACE_GETREGS, tid, NULL, &registers) == 0 &&
                   registers.rip == call->pc && registers.rsp == call->sp;
    if (is_same && call->state == RESTARTING) {
        call->state = WAITING;
    } else if (is_same && call->state == WAITING && (long)registers.rax == -EINTR) {
        call->state = INTERRUPTED;
    } else {
        restart_forget_call(tid);
        return false;
    }
    return true;
}

#else

/* On other CPUs the kernel has decided before the stop, and the call's first argument is gone. */
void restart_interrupted_call(pid_t tid)
{
    (void)tid;
}

bool restart_with_deadline(pid_t tid)
{
    (void)tid;
    return false;
}

bool restart_follow_call(pid_t tid)
{
    (void)tid;
    return false;
}

void restart_forget_call(pid_t tid)
{
    (void)tid;
}

#endif
