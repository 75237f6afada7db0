/* System calls that not every C library wraps, or wraps as we need. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_KERNEL_H
#define FAULTLINE_HANDLER_KERNEL_H

#include "base/clock.h"
#include "base/macros.h"
#include "handler/arch/native.h"

#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { KERNEL_SIGSET_SIZE = 8 };

static inline pid_t kernel_tid(void)
{
    return (pid_t)syscall(SYS_gettid);
}

static inline bool kernel_signal_thread(pid_t tid, int number)
{
    return syscall(SYS_tgkill, getpid(), tid, number) == 0;
}

/* Unlike sigprocmask(), this can block the C library's own signals. */
static inline void kernel_mask_signals(int how, const sigset_t *set, sigset_t *before)
{
    syscall(SYS_rt_sigprocmask, how, set, before, KERNEL_SIGSET_SIZE);
}

/* close_range(), to the last descriptor. With the flag, other threads keep theirs. */
enum { KERNEL_UNSHARE_FIRST = 2 };
static inline bool kernel_close_from(int first, unsigned flags)
{
    enum { SYSCALL_CLOSE_RANGE = 436 };
    return native_syscall(SYSCALL_CLOSE_RANGE, first, -1, (long)flags, 0) == 0;
}

/* What the oldest calls take on a 32-bit CPU, whatever time_t is. It holds any duration of ours. */
struct kernel_duration {
    long seconds, nanoseconds;
};

static inline struct kernel_duration kernel_duration(uint64_t nanoseconds)
{
    return (struct kernel_duration){(long)MIN(nanoseconds / SECOND, (uint64_t)LONG_MAX),
                                    (long)(nanoseconds % SECOND)};
}

/* Sleeps while *word is `value`, for at most `nanoseconds`. It may wake early. */
static inline void kernel_wait(atomic_int *word, int value, uint64_t nanoseconds)
{
    enum { WAIT_PRIVATE = 128 };
    struct kernel_duration timeout = kernel_duration(nanoseconds);
    syscall(SYS_futex, word, WAIT_PRIVATE, value, nanoseconds ? &timeout : NULL, NULL, 0);
}
#define KERNEL_FOREVER 0

/* Unlike nanosleep(), this cannot cancel the thread. */
static inline void kernel_sleep(uint64_t nanoseconds)
{
    atomic_int never_woken = 0;
    kernel_wait(&never_woken, 0, nanoseconds);
}

static inline void kernel_wake(atomic_int *word)
{
    enum { WAKE_PRIVATE = 129 };
    syscall(SYS_futex, word, WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

#endif
