#include "handler/threads/task.h"

#include "handler/emulator.h"
#include "handler/kernel.h"
#include "handler/signals/private_signal.h"
#include "report/process/proc.h"

static bool set_has_our_signal(const char *status, const char *name)
{
    return proc_field_number(status, name, 16) >> (PRIVATE_SIGNAL - 1) & 1;
}

enum task_state task_read_state(uint32_t tid)
{
    char status[PROC_STATUS_SIZE];
    const char *state = proc_read_task(PROC_SELF, tid, "status", status, sizeof status) > 0
                            ? proc_field(status, "State:")
                            : NULL;
    if (!state)
        return kernel_signal_thread((pid_t)tid, 0) ? TASK_DELAYED : TASK_GONE;
    switch (*state) {
    case 'Z':
    case 'X':
        return TASK_GONE;
    case 'S': /* an emulator may be waiting for a lock of its own, with the signal in hand */
        return emulator_is_present ? TASK_RUNNING : TASK_ASLEEP;
    case 'R':
        return set_has_our_signal(status, "SigPnd:") && set_has_our_signal(status, "SigBlk:")
                   ? TASK_DELAYED
                   : TASK_RUNNING;
    default:
        return TASK_DELAYED;
    }
}

/* An id rather than a flag, because the child of a fork() has a new main thread. */
static _Atomic pid_t exiting_main;

void task_note_exit(void)
{
    if (kernel_tid() == getpid())
        exiting_main = getpid();
}

bool task_main_is_ending(void)
{
    return exiting_main == getpid() || task_read_state((uint32_t)getpid()) == TASK_GONE;
}
