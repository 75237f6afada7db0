#include "handler/api/fork.h"

#include "handler/api/watchdog.h"
#include "handler/capture/run_file.h"
#include "handler/context/journal.h"
#include "handler/threads/thread_start.h"

#include <errno.h>
#include <pthread.h>

static void in_child(void)
{
    int saved_errno = errno;
    run_file_close();
    table_forget_writers(TABLE_IN(journal_of_process()->annotations));
    watchdog_forget();
    if (settings_current)
        thread_protect(NULL); /* the thread has a new id */
    errno = saved_errno;
}

static void watch(void)
{
    pthread_atfork(NULL, NULL, in_child);
}

void fork_watch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch);
}
