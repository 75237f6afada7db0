#include "tracer/snapshot/restart.h"

#ifdef __x86_64__

#include "base/clock.h"
#include "base/macros.h"

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

enum { RESTART_UNLESS_HANDLED = -514 }; /* the kernel's ERESTARTNOHAND */

/* Those that signal(7) lists. The socket calls fail in this way if the socket has a timeout. */
static bool is_restartable(long number)
{
    enum { EPOLL_PWAIT2 = 441 };
    static const short numbers[] = {
        SYS_epoll_wait, SYS_epoll_pwait,  EPOLL_PWAIT2, SYS_rt_sigtimedwait, SYS_semop,
        SYS_semtimedop, SYS_io_getevents, SYS_accept,   SYS_accept4,         SYS_read,
        SYS_readv,      SYS_recvfrom,     SYS_recvmsg,  SYS_recvmmsg,        SYS_write,
        SYS_writev,     SYS_sendto,       SYS_sendmsg};
    for (size_t i = 0; i < COUNT(numbers); i++)
        if (numbers[i] == number)
            return true;
    return false;
}

/* A restart begins the timeout anew, so a stream of ignored signals could put it off for ever. Once
 * a thread may have been in one call for its whole timeout, it gets EINTR after all. */
static bool is_overdue(pid_t tid, uint64_t timeout)
{
    static struct restarts {
        pid_t tid;
        uint64_t first, latest;
    } table[251];
    struct restarts *restarts = &table[(size_t)tid % COUNT(table)];
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    if (restarts->tid != tid || now - restarts->latest >= timeout)
        *restarts = (struct restarts){tid, now};
    restarts->latest = now;
    if (now - restarts->first < timeout)
        return false;
    restarts->tid = 0;
    return true;
}

/* 0 for none. Only epoll_wait() has its timeout in a register; others are taken to have this. */
static uint64_t guess_timeout(const struct user_regs_struct *registers)
{
    if (registers->orig_rax != SYS_epoll_wait && registers->orig_rax != SYS_epoll_pwait)
        return 10 * SECOND;
    return (int)registers->r10 > 0 ? (unsigned)registers->r10 * MILLISECOND : 0;
}

void restart_interrupted_call(pid_t tid)
{
    enum { CODE_SEGMENT_OF_64_BITS = 0x33 };
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) != 0 || (long)registers.rax != -EINTR ||
        registers.cs != CODE_SEGMENT_OF_64_BITS || !is_restartable((long)registers.orig_rax))
        return;
    uint64_t timeout = guess_timeout(&registers);
    if (timeout == 0 || !is_overdue(tid, timeout))
        ptrace(PTRACE_POKEUSER, tid, (void *)offsetof(struct user_regs_struct, rax),
               (void *)(long)RESTART_UNLESS_HANDLED);
}

#else

/* On other CPUs the kernel has decided before the stop, and the call's first argument is gone. */
void restart_interrupted_call(pid_t tid)
{
    (void)tid;
}

#endif
