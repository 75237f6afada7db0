/* Sets of signals as the kernel has them, which unlike sigset_t can hold the C library's own.
 * Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_SIGNALS_SIGNAL_SET_H
#define FAULTLINE_HANDLER_SIGNALS_SIGNAL_SET_H

#include "handler/arch/native.h"

#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>

typedef uint64_t signal_set;
enum { SIGNAL_COUNT = 64 };

#define SIGNAL_BIT(number) ((signal_set)1 << ((number)-1))
#define ALL_SIGNALS (~(SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP)))
#define LIBRARY_SIGNALS (SIGNAL_BIT(32) | SIGNAL_BIT(33))
/* Those that an instruction can raise, and those that Faultline reports. */
#define FAULT_SIGNALS                                                                              \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGILL) |          \
     SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))
#define FATAL_SIGNALS (FAULT_SIGNALS | SIGNAL_BIT(SIGABRT))

#define FOR_EACH_SIGNAL(number, set)                                                               \
    for (int(number) = 0; ((number) = signal_set_next(set, number)) != 0;)

/* The first member above `number`, or 0. */
static inline int signal_set_next(signal_set set, int number)
{
    return number < SIGNAL_COUNT && set >> number ? number + 1 + __builtin_ctzll(set >> number) : 0;
}

static inline bool signal_set_has(signal_set set, int number)
{
    return number >= 1 && number <= SIGNAL_COUNT && set & SIGNAL_BIT(number);
}

/* These touch only the first 8 bytes, which are all that a signal's context has. */
static inline signal_set signal_set_load(const void *set)
{
    const unsigned long *words = set;
    return sizeof *words == sizeof(signal_set) ? words[0] : words[0] | (signal_set)words[1] << 32;
}

static inline void signal_set_store(void *set, signal_set members)
{
    unsigned long *words = set;
    words[0] = (unsigned long)members;
    if (sizeof *words < sizeof members)
        words[1] = (unsigned long)(members >> 32);
}

/* Changes the thread's mask in the kernel, and returns what it was. It leaves errno alone. */
static inline signal_set signal_set_mask(int how, signal_set members)
{
    unsigned long set[2], before[2] = {0};
    signal_set_store(set, members);
    native_syscall(SYS_rt_sigprocmask, how, (long)set, (long)before, sizeof members);
    return signal_set_load(before);
}

#endif
