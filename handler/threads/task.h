/* What /proc says of one of this process's threads. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_THREADS_TASK_H
#define FAULTLINE_HANDLER_THREADS_TASK_H

#include <stdbool.h>
#include <stdint.h>

enum task_state {
    TASK_GONE,
    TASK_ASLEEP,
    TASK_DELAYED, /* stopped, in an uninterruptible wait, or running with our signal blocked */
    TASK_RUNNING,
};

enum task_state task_read_state(uint32_t tid);

/* /proc shows a thread's end too late to act on, so an exiting thread tells of it beforehand. */
void task_note_exit(void);
/* Whether the main thread has exited, or has told that it is about to. */
bool task_main_is_ending(void);

#endif
