/* The opt-in thread that reports a missed heartbeat. */
#include "handler/api/watchdog.h"

#include "handler/api/live_report.h"
#include "handler/arch/native.h"
#include "handler/kernel.h"

#include <pthread.h>
#include <sys/prctl.h>

enum { CHECKS_PER_TIMEOUT = 8 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_t watcher;
static atomic_int is_running;
static unsigned timeout_ms;
static pid_t watched_tid;
static atomic_int has_beaten; /* RISC-V exchanges nothing smaller without libatomic */

void faultline_heartbeat(void)
{
    atomic_store_explicit(&has_beaten, true, memory_order_relaxed);
}

/* A thread that spins shows nothing in /proc, so those that run are parked: they are in no system
 * call that could be interrupted. */
static void report_stall(void)
{
    char reason[64];
    text_print(reason, sizeof reason, "no heartbeat for %u ms", timeout_ms);
    struct live_request request = {REPORT_HANG, reason, {PARK_RUNNING, watched_tid}};
    native_current_registers(&request.threads.own_registers);
    live_report_make(&request, NULL, NULL);
}

/* It counts its own checks, not time, so that a stopped or suspended process is no stall. */
static void *watch(void *unused)
{
    prctl(PR_SET_NAME, "faultline-watch");
    for (uint64_t missed = 0; is_running;) {
        kernel_wait(&is_running, true, timeout_ms * MILLISECOND / CHECKS_PER_TIMEOUT);
        missed = atomic_exchange(&has_beaten, false) ? 0 : missed + 1;
        if (missed == CHECKS_PER_TIMEOUT && is_running)
            report_stall();
    }
    return unused;
}

/* The thread must not take signals that are meant for the application's. */
static bool start(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    is_running = true;
    if (pthread_create(&watcher, NULL, watch, NULL) != 0)
        is_running = false;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return is_running;
}

static void stop(void)
{
    if (atomic_exchange(&is_running, false)) {
        kernel_wake(&is_running);
        pthread_join(watcher, NULL);
    }
}

void watchdog_stop(void)
{
    pthread_mutex_lock(&lock);
    stop();
    pthread_mutex_unlock(&lock);
}

/* The child of a fork() has no watchdog thread. */
static void forget(void)
{
    is_running = false;
    pthread_mutex_init(&lock, NULL);
}

static void forget_after_fork(void)
{
    pthread_atfork(NULL, NULL, forget);
}

enum faultline_status faultline_watchdog(unsigned milliseconds)
{
    if (milliseconds > 0 && !settings_current)
        return FAULTLINE_ERROR_ARGUMENT;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (milliseconds > 0)
        pthread_once(&once, forget_after_fork);
    pthread_mutex_lock(&lock);
    stop();
    timeout_ms = milliseconds;
    watched_tid = kernel_tid();
    bool works = milliseconds == 0 || start();
    pthread_mutex_unlock(&lock);
    return works ? FAULTLINE_OK : FAULTLINE_ERROR_SYSTEM;
}
