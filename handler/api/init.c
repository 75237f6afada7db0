/* Starting and stopping. This is the part that may allocate and lock. */
#include "handler/api/init.h"
#include "base/file.h"
#include "base/macros.h"
#include "handler/api/fork.h"
#include "handler/api/watchdog.h"
#include "handler/capture/abort_message.h"
#include "handler/capture/own_process.h"
#include "handler/capture/run_file.h"
#include "handler/capture/run_file_sweep.h"
#include "handler/context/beacon.h"
#include "handler/context/heap_guard.h"
#include "handler/emulator.h"
#include "handler/launch/upload.h"
#include "handler/message/qt.h"
#include "handler/signals/crash.h"
#include "handler/signals/crash_lock.h"
#include "handler/signals/dispatch.h"
#include "handler/signals/mask.h"
#include "handler/signals/program_handler.h"
#include "handler/signals/reserve.h"
#include "handler/threads/thread_start.h"
#include "handler/threads/thread_state.h"
#include "handler/walk/live_walk.h"
#include "store/store.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

/* Room for every string of the settings, with the longest paths and credentials. */
#define SETTINGS_SIZE (64 * KIB)

static bool last_run_crashed;
static const struct heap_guard *heap_guard;

/* Error messages are few, and the program may keep one, so they are never freed. */
static struct arena messages = {.supplier = &arena_pages};

/* It takes the loader's lock, so it must not hold the crash lock, for which a crash would wait. */
static void prepare_process(void)
{
    if (!abort_message_variable)
        abort_message_variable = dlsym(RTLD_DEFAULT, "__abort_msg");
    heap_guard = dlsym(RTLD_DEFAULT, HEAP_GUARD_SYMBOL);
    qt_watch_messages();
    emulator_detect();
#ifdef __GLIBC__
    abort_unblocks_its_signal = strverscmp(gnu_get_libc_version(), "2.41") < 0;
#endif
    live_walk_prepare();
    dlerror(); /* the application must not find our failed look-ups */
}

/* A run file that only the environment asked for is not worth losing the handler over. */
static bool set_up_run_file(const struct settings *settings,
                            const struct faultline_options *options, struct faultline_error *error)
{
    if (!(settings->flags & FAULTLINE_RUN_FILE)) {
        run_file_close();
        return true;
    }
    fork_watch();
    if (!run_file_open(settings, error))
        return !options || !(options->flags & FAULTLINE_RUN_FILE);
    run_file_sweep(settings);
    return true;
}

static void look_back(const struct settings *settings)
{
    static const char *examined_folder;
    if (!examined_folder || strcmp(examined_folder, settings->folder) != 0)
        last_run_crashed = quota_take_crash_mark(settings->folder);
    examined_folder = settings->folder;
    upload_start_pending(settings);
}

/* They get read-only pages, out of reach of the program's stray writes. A handler may be reading
 * replaced settings, so those that have been in use are never unmapped. */
static struct settings *read_settings(const struct faultline_options *options,
                                      struct faultline_error *error)
{
    char *pages = arena_pages.acquire(SETTINGS_SIZE);
    if (!pages) {
        error_out_of_memory(error);
        return NULL;
    }
    struct arena arena = {.supplier = &arena_pages};
    arena_lend(&arena, pages, SETTINGS_SIZE);
    struct settings *settings = ARENA_ARRAY(&arena, struct settings, 1);
    if (!settings_read(settings, &arena, options, error)) {
        arena_release(&arena);
        munmap(pages, SETTINGS_SIZE);
        return NULL;
    }
    size_t used = arena.blocks ? SETTINGS_SIZE : (size_t)(arena.next - pages);
    used = ALIGN_UP(used, (size_t)getpagesize());
    mprotect(pages, used, PROT_READ);
    munmap(pages + used, SETTINGS_SIZE - used);
    return settings;
}

static bool start(const struct faultline_options *options, enum signal_mode mode,
                  struct faultline_error *error)
{
    const struct settings *settings = read_settings(options, error);
    if (!settings || !reserve_prepare(error))
        return false;
    /* Reporting first means going in front of the handlers that are there. */
    if (settings->flags & FAULTLINE_REPORT_FIRST)
        mode = SIGNALS_CHAINED;
    if (!thread_protect(error) || !set_up_run_file(settings, options, error) ||
        !actions_install(mode, &dispatch_entries, error)) {
        if (!settings_current) {
            run_file_close();
            thread_unprotect();
        }
        return false;
    }
    settings_current = settings;
    beacon_publish(settings);
    mask_adopt();
    look_back(settings);
    return true;
}

enum faultline_status init_start(const struct faultline_options *options, enum signal_mode mode)
{
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_process);
    crash_lock_acquire();
    struct faultline_error error;
    if (start(options, mode, &error)) {
        error.status = FAULTLINE_OK;
        thread_state()->init_error = "";
    } else if (strcmp(faultline_init_error(), error.message) != 0) {
        const char *message = arena_copy(&messages, error.message, strlen(error.message));
        thread_state()->init_error = message ? message : "out of memory";
    }
    own_process_wipe_startup_traces();
    crash_lock_release();
    if (settings_current)
        heap_guard_start(heap_guard, crash_report_caller);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return error.status;
}

/* A program that has its own copy of the library may also be run with the preloaded one. */
static void retire_preloaded_copy(void)
{
    int saved_errno = errno;
    void (*retire)(void *) = dlsym(RTLD_DEFAULT, "faultline_preload_retire");
    if (retire)
        retire(init_start);
    else
        dlerror(); /* the application must not find our failed look-up */
    errno = saved_errno;
}

enum faultline_status faultline_init(const struct faultline_options *options)
{
    retire_preloaded_copy();
    return init_start(options, SIGNALS_CHAINED);
}

const char *faultline_init_error(void)
{
    const char *message = thread_state()->init_error;
    return message ? message : "";
}

void init_stop(void)
{
    watchdog_stop();
    heap_guard_stop();
    crash_lock_acquire();
    actions_uninstall();
    mask_release();
    settings_current = NULL;
    run_file_close();
    thread_unprotect();
    crash_lock_release();
}

void faultline_shutdown(void)
{
    init_stop();
}

/* The handler stays, since later destructors can crash too. */
__attribute__((destructor)) static void at_exit(void)
{
    run_file_close();
}

bool faultline_last_run_crashed(void)
{
    return last_run_crashed;
}

enum faultline_status faultline_set_consent(bool given)
{
    const struct settings *settings = settings_current;
    if (!settings)
        return FAULTLINE_ERROR_ARGUMENT;
    const char *answer = given ? "given\n" : "withdrawn\n";
    char path[PATH_MAX];
    struct faultline_error error;
    text_print(path, sizeof path, "%s/" STORE_CONSENT_NAME, settings->folder);
    if (!store_create_root(settings->root, &error) ||
        !file_make_directories(settings->folder, &error) ||
        !store_write_file(path, answer, strlen(answer), STORE_DURABLE, &error))
        return error.status;
    if (given)
        upload_start_pending(settings);
    return FAULTLINE_OK;
}
