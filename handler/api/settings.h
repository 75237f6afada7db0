/* The application's options and the environment, checked and copied at start-up so that a crash
 * finds them in memory that the application does not touch. */
#ifndef FAULTLINE_HANDLER_API_SETTINGS_H
#define FAULTLINE_HANDLER_API_SETTINGS_H

#include "handler/launch/stderr.h"
#include "report/process/machine.h"
#include "report/process/process.h"
#include "store/environment.h"
#include "store/path.h"
#include "store/quota.h"

#include <faultline/faultline.h>

#include <sys/types.h>

enum { SETTINGS_LIST_LIMIT = 64 };

struct settings {
    unsigned long flags; /* enum faultline_flag */
    const char *product, *version;
    const char *executable, *library; /* paths; the library's is NULL in a static link */
    const char *root;                 /* of the store */
    const char *program;              /* the name of this program's folder in any store */
    const char *folder;               /* root/program */
    struct quota quota;
    const char *destination; /* "" if nothing is to be uploaded */
    uint64_t destination_hash;
    long upload_wait_ms;  /* as in the options */
    const char *reporter; /* NULL unless the application named one */
    faultline_callback callback;
    void *callback_data;
    struct machine machine;
    struct process_layout layout;
    struct stderr_identity startup_stderr;
    bool is_set_uid, is_appimage;
    bool is_service;   /* systemd started it, or a process above it */
    dev_t root_device; /* of "/", to notice a chroot */
    ino_t root_inode;

    /* Each ends in NULL. */
    const char *reported_variables[SETTINGS_LIST_LIMIT + 1];
    const char *reporter_environment[SETTINGS_LIST_LIMIT + 1];
    const char *uploader_environment[SETTINGS_LIST_LIMIT + 1];
};

/* Not signal-safe. The strings come from the arena. */
bool settings_read(struct settings *settings, struct arena *arena,
                   const struct faultline_options *options, struct faultline_error *error);

/* NULL unless the handler is installed. Settings that it has pointed to stay valid for good. */
extern const struct settings *_Atomic settings_current;

#endif
