/* Faultline: reports this program's crashes. Call faultline_init() early in main().
 *
 * Every function is thread-safe. Those marked signal-safe may also be called from signal handlers
 * and from the crash callback, and before faultline_init(). Strings are copied. */
#ifndef FAULTLINE_FAULTLINE_H
#define FAULTLINE_FAULTLINE_H

#include <faultline/error.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Starting and stopping ---- */

enum faultline_flag {
    FAULTLINE_QUIET = 1 << 0,            /* print nothing at a crash */
    FAULTLINE_RUN_FILE = 1 << 1,         /* open the report's file now: for chroots and kills */
    FAULTLINE_REPORT_FIRST = 1 << 2,     /* report before calling a handler installed earlier */
    FAULTLINE_COMMAND_LINE = 1 << 3,     /* put the command line in reports */
    FAULTLINE_REQUIRE_CONSENT = 1 << 4,  /* upload only after faultline_set_consent(true) */
    FAULTLINE_FRAMES_ONLY = 1 << 5,      /* upload no memory and no register contents */
    FAULTLINE_SEND_NO_SHUTDOWN = 1 << 6, /* also upload kills and runs without shutdown */
    FAULTLINE_NO_THREAD_STACKS = 1 << 7, /* do not call sigaltstack() in new threads */
    FAULTLINE_REFERENCED_MEMORY = 1 << 8 /* keep the objects that the crashed code points to */
};

struct faultline_crash {
    int signal;
    int code; /* si_code */
    uint64_t address;
    const char *report_id;
};

/* Runs in the crashed thread while the others are stopped, so it must be async-signal-safe. It may
 * add annotations, breadcrumbs and attachments. Returning false drops the report. If it faults or
 * takes over half a second, the report is finished without it. */
typedef bool (*faultline_callback)(const struct faultline_crash *crash, void *data);

/* Start from faultline_default_options(). A member left zero takes its default. */
struct faultline_options {
    size_t size;           /* of this structure, so that it can grow */
    unsigned long flags;   /* enum faultline_flag */
    const char *product;   /* default: $FAULTLINE_PRODUCT, or the executable's name */
    const char *version;   /* default: $FAULTLINE_VERSION */
    const char *directory; /* the store; default: $FAULTLINE_DIR, or ~/.local/state/faultline */
    size_t max_reports;    /* kept for this program; default: 200 */
    size_t max_bytes;      /* likewise; default: 256 MiB */

    const char *url;        /* where to upload; default: $FAULTLINE_URL, or nowhere */
    const char *protocol;   /* "breakpad", "sentry", "zip" or "s3"; default: $FAULTLINE_PROTOCOL */
    const char *ca_file;    /* default: $FAULTLINE_CA_FILE, or the system's certificates */
    const char *upload_key; /* for a Faultline collector; default: $FAULTLINE_UPLOAD_KEY */

    const char *const *environment; /* names of variables to put in reports; ends in NULL */
    faultline_callback callback;
    void *callback_data;
    const char *reporter; /* the path of faultline-reporter, if it is in no usual place */

    /* How long a dying process waits for its upload in a container, a systemd service or an
     * AppImage. At most 30000, and -1 for no wait. Default: $FAULTLINE_UPLOAD_WAIT_MS, or 2000;
     * 10000 in PID 1. */
    long upload_wait_ms;
};

static inline struct faultline_options faultline_default_options(void)
{
#ifdef __cplusplus
    struct faultline_options options = faultline_options();
#else
    struct faultline_options options = {0};
#endif
    options.size = sizeof options;
    return options;
}

/* Installs the crash handler. `options` may be NULL. A second call replaces the options.
 *
 * On failure nothing has changed, and faultline_init_error() names the cause. Its text
 * is that of the calling thread's last faultline_init(), and stays valid. */
FAULTLINE_API enum faultline_status faultline_init(const struct faultline_options *options);
FAULTLINE_API const char *faultline_init_error(void);

/* Restores the earlier signal handlers, stops the watchdog and removes the run file. */
FAULTLINE_API void faultline_shutdown(void);

/* Gives the calling thread a stack on which its own overflow can be reported. Only needed in
 * threads that are older than faultline_init(), or when this library was loaded by dlopen(). */
FAULTLINE_API enum faultline_status faultline_protect_thread(void);

/* Whether this program has crashed since an earlier run of it last called faultline_init(). */
FAULTLINE_API bool faultline_last_run_crashed(void);

/* Records the user's answer for this program's reports, stored ones included. It lasts across runs.
 * Giving consent starts the upload of what is pending. */
FAULTLINE_API enum faultline_status faultline_set_consent(bool given);

/* ---- Context for reports. All signal-safe. ----
 *
 * FAULTLINE_ERROR_LIMIT means that a table is full or a key or path is too long. */

/* Sets one of 64 annotations, or removes it if `value` is NULL. Keys take up to 63 bytes; values
 * are cut at 511. */
FAULTLINE_API enum faultline_status faultline_annotate(const char *key, const char *value);

/* Puts this process's next reports in one group with all others of the product that have the same
 * fingerprint, whatever their stacks. NULL or "" returns to the usual grouping. The fingerprint
 * uses one of the 64 annotations. */
FAULTLINE_API enum faultline_status faultline_set_fingerprint(const char *fingerprint);

/* Notes an event; reports hold the last 128. `category` may be NULL and is cut at 31 bytes, and
 * `message` is cut at 207. */
FAULTLINE_API void faultline_breadcrumb(const char *category, const char *message);

/* Says why the program is about to abort, for a logging library or a panic hook. The message is cut
 * at 1023 bytes, and becomes the cause in the report. NULL withdraws it, if the program recovers.
 */
FAULTLINE_API void faultline_set_fatal_message(const char *message);

/* Up to 16 attachments, read when a report is made: the last 4 MiB of a file, or up to 4 MiB of
 * memory. Names take up to 63 bytes, and an attachment replaces one of the same name. */
FAULTLINE_API enum faultline_status faultline_attach_file(const char *name, const char *path);
FAULTLINE_API enum faultline_status faultline_attach_memory(const char *name, const void *start,
                                                            size_t size);
FAULTLINE_API enum faultline_status faultline_detach(const char *name);

/* Names up to 4096 ranges of generated code. Names are cut at 79 bytes. The first call maps 2 MiB
 * for them, and fails with FAULTLINE_ERROR_MEMORY if it cannot. */
FAULTLINE_API enum faultline_status faultline_register_code(const void *start, size_t size,
                                                            const char *name);
FAULTLINE_API enum faultline_status faultline_unregister_code(const void *start);

/* ---- Without a crash ---- */

enum { FAULTLINE_ID_SIZE = 33 };

enum faultline_capture {
    /* No other thread notices. Blocked threads have stacks; running ones have none. */
    FAULTLINE_CAPTURE_UNDISTURBED,
    /* All threads are stopped briefly, for their registers. Some system calls then see EINTR. */
    FAULTLINE_CAPTURE_PARKED
};

/* Stores a report of the running process. `reason`, `id` and `error` may be NULL. */
FAULTLINE_API enum faultline_status faultline_capture_report(const char *reason,
                                                             enum faultline_capture capture,
                                                             char id[FAULTLINE_ID_SIZE],
                                                             struct faultline_error *error);

/* Fills in the return addresses of the calling thread, its caller's first, and returns how many.
 * It gives at most 256. Signal-safe, once faultline_init() has been called. */
FAULTLINE_API size_t faultline_backtrace(void **addresses, size_t capacity);

/* Starts a thread that stores a report whenever the calling thread has gone `milliseconds` without
 * faultline_heartbeat(): one for each stall. Zero stops it. The program goes on running. */
FAULTLINE_API enum faultline_status faultline_watchdog(unsigned milliseconds);
FAULTLINE_API void faultline_heartbeat(void); /* signal-safe */

/* A program that links the static library keeps no other trace of the prefix that it was built
 * against, where the helpers are. The CMake package and pkg-config define this for such a link. */
#if defined(FAULTLINE_EMBED_PREFIX) && !defined(FAULTLINE_NO_HEADER_PATH)
extern const char faultline_header_path[] __attribute__((weak, visibility("hidden")));
const char faultline_header_path[] = __FILE__; /* NOLINT(misc-definitions-in-headers) */
#endif

#ifdef __cplusplus
}
#endif

#endif
