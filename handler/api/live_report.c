/* A report of a healthy process, without a crash. */
#include "handler/api/live_report.h"

#include "base/macros.h"
#include "handler/arch/native.h"
#include "handler/kernel.h"
#include "handler/signals/crash_lock.h"
#include "handler/signals/signal_set.h"
#include "handler/threads/threads.h"

#include <errno.h>
#include <pthread.h>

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
