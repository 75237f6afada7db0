/* Starting and stopping. This is the part that may allocate and lock. */
#include "base/file.h"
#include "base/macros.h"
#include "handler/api/fork.h"
#include "handler/capture/abort_message.h"
#include "handler/capture/live_walk.h"
#include "handler/capture/own_process.h"
#include "handler/capture/run_file.h"
#include "handler/capture/run_file_sweep.h"
#include "handler/emulator.h"
#include "handler/launch/handover.h"
#include "handler/message/qt.h"
#include "handler/signals/crash.h"
#include "handler/signals/crash_lock.h"
#include "handler/signals/signals.h"
#include "handler/threads/thread_start.h"
#include "store/store.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>

static struct faultline_error last_error;
static bool last_run_crashed;

/* A handler may be reading replaced settings, so they are never freed. */
static struct arena settings_arena = {.supplier = &arena_pages};

/* A program that has its own copy of the library may also be run with the preloaded one. */
static void retire_preloaded_copy(void)
{
    void (*other_shutdown)(void) = dlsym(RTLD_NEXT, "faultline_shutdown");
    if (other_shutdown)
        other_shutdown();
}

/* It takes the loader's lock, so it must not hold the turn, for which a crash would wait. */
static void prepare_process(void)
{
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    bool is_in_program = getauxval(AT_PHDR) - (uintptr_t)__ehdr_start < 4 * KIB;
    if (is_in_program)
        retire_preloaded_copy();
    if (!abort_message_variable)
        abort_message_variable = dlsym(RTLD_DEFAULT, "__abort_msg");
    qt_watch_messages();
    emulator_detect();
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
    handover_upload_pending(settings);
}

static bool start(const struct faultline_options *options, struct faultline_error *error)
{
    static _Alignas(16) char first_settings[3 * KIB];
    if (!settings_arena.next)
        arena_lend(&settings_arena, first_settings, sizeof first_settings);
    struct settings *settings = ARENA_ARRAY(&settings_arena, struct settings, 1);
    if (!settings)
        return error_out_of_memory(error);
    if (!settings_read(settings, &settings_arena, options, error) || !crash_prepare(error))
        return false;
    if (!thread_protect(error) || !signals_install(error) ||
        !set_up_run_file(settings, options, error)) {
        if (!settings_current) {
            signals_uninstall();
            thread_unprotect();
        }
        return false;
    }
    settings_current = settings;
    look_back(settings);
    return true;
}

enum faultline_status faultline_init(const struct faultline_options *options)
{
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_process);
    crash_lock_acquire();
    settings_arena.exhausted = false;
    if (start(options, &last_error))
        last_error = (struct faultline_error){FAULTLINE_OK};
    enum faultline_status status = last_error.status;
    own_process_wipe_startup_traces();
    crash_lock_release();
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return status;
}

const char *faultline_init_error(void)
{
    return last_error.message;
}

void faultline_shutdown(void)
{
    faultline_watchdog(0);
    crash_lock_acquire();
    signals_uninstall();
    settings_current = NULL;
    run_file_close();
    thread_unprotect();
    crash_lock_release();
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
        handover_upload_pending(settings);
    return FAULTLINE_OK;
}
