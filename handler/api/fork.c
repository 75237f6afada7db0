#include "handler/api/fork.h"

#include "handler/capture/run_file.h"
#include "handler/context/journal.h"
#include "handler/threads/alternate_stack.h"

#include <errno.h>
#include <pthread.h>

static void in_child(void)
{
    int saved_errno = errno;
    run_file_close();
    table_forget_writers(TABLE_IN(journal_of_process()->annotations));
    alternate_stack_after_fork();
    errno = saved_errno;
}

/* pthread_once() would make a system call that starting a thread otherwise does not. */
void fork_watch(void)
{
    static atomic_int is_watching;
    if (!is_watching && !atomic_exchange(&is_watching, true))
        pthread_atfork(NULL, NULL, in_child);
}
