#include "handler/signals/crash_lock.h"

#include "handler/kernel.h"

#include <errno.h>

enum { PATIENCE_IN_WAITS = 300 };

static atomic_int holder;

/* After fork(), or once a vfork() child has crashed, the holder is no thread of this process. */
static bool is_gone(pid_t tid)
{
    return !kernel_signal_thread(tid, 0) && errno == ESRCH;
}

void crash_lock_acquire(void)
{
    pid_t self = kernel_tid();
    int expected = 0;
    for (unsigned waits = 0;
         !atomic_compare_exchange_strong(&holder, &expected, self) && expected != self; waits++) {
        if (expected != 0 && waits < PATIENCE_IN_WAITS && !is_gone(expected)) {
            kernel_wait(&holder, expected, 100 * MILLISECOND);
            waits = holder == expected ? waits : 0;
            expected = 0;
        }
    }
}

void crash_lock_release(void)
{
    holder = 0;
    kernel_wake(&holder);
}
