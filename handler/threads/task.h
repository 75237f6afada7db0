/* What /proc says of one of this process's threads. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_THREADS_TASK_H
#define FAULTLINE_HANDLER_THREADS_TASK_H

#include "handler/threads/threads.h"
#include "unwinder/cpu.h"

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

void task_read_name(uint32_t tid, char name[THREAD_NAME_SIZE]);

/* Sets sp and pc. Fails for a thread that is running. */
bool task_read_position(uint32_t tid, struct registers *registers);

#endif
