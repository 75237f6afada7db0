#include "handler/turn.h"

#include "handler/kernel.h"

#include <errno.h>

static atomic_int holder;

/* After fork(), or once a vfork() child has crashed, the holder is no thread of this process. */
static bool is_gone(pid_t tid)
{
    return !kernel_signal_thread(tid, 0) && errno == ESRCH;
}

void turn_take(void)
{
    pid_t self = kernel_tid();
    int expected = 0;
    while (!atomic_compare_exchange_strong(&holder, &expected, self) && expected != self) {
        if (expected != 0 && !is_gone(expected)) {
            kernel_wait(&holder, expected, 100 * MILLISECOND);
            expected = 0;
        }
    }
}

void turn_end(void)
{
    holder = 0;
    kernel_wake(&holder);
}
