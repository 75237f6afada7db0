/* Looking at a healthy process: a report without a crash, and a backtrace. */
#include "handler/api/live_report.h"

#include "base/macros.h"
#include "handler/arch/native.h"
#include "handler/kernel.h"
#include "handler/signals/crash_lock.h"
#include "handler/signals/signal_set.h"
#include "handler/threads/threads.h"
#include "handler/walk/live_walk.h"

#include <errno.h>
#include <pthread.h>

enum { BACKTRACE_LIMIT = 256 };

bool live_report_make(const struct live_request *request, char id[REPORT_ID_SIZE],
                      struct faultline_error *error)
{
    const struct settings *settings = settings_current;
    if (!settings)
        return error_set(error, FAULTLINE_ERROR_ARGUMENT, "faultline_init() has not been called");
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    crash_lock_acquire();
    /* A handler of the application's might wait for a thread that we have parked. */
    signal_set mask = signal_set_mask(SIG_BLOCK, ALL_SIGNALS & ~FATAL_SIGNALS & ~LIBRARY_SIGNALS);

    bool stored = live_capture(settings, request, id, error);

    crash_lock_release();
    signal_set_mask(SIG_SETMASK, mask);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return stored;
}

enum faultline_status faultline_capture_report(const char *reason, enum faultline_capture capture,
                                               char id[FAULTLINE_ID_SIZE],
                                               struct faultline_error *error)
{
    struct live_request request = {
        REPORT_REQUESTED,
        reason ? reason : "",
        {capture == FAULTLINE_CAPTURE_PARKED ? PARK_ALL : PARK_NONE, kernel_tid()}};
    native_current_registers(&request.threads.own_registers);
    struct faultline_error own_error;
    if (!error)
        error = &own_error;
    return live_report_make(&request, id, error) ? FAULTLINE_OK : error->status;
}

size_t faultline_backtrace(void **addresses, size_t capacity)
{
    int saved_errno = errno;
    struct registers registers;
    uint64_t pcs[BACKTRACE_LIMIT + 1]; /* the first is in this function */
    native_current_registers(&registers);
    threads_defer_parking(); /* libunwind takes a mutex */
    size_t count = live_walk_self(&registers, native_cpu, pcs, MIN(capacity, BACKTRACE_LIMIT) + 1);
    threads_allow_parking();
    for (size_t i = 1; i < count; i++)
        addresses[i - 1] = (void *)(uintptr_t)pcs[i];
    errno = saved_errno;
    return count > 0 ? count - 1 : 0;
}
