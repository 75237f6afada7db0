/* A report's file that is opened at start-up. A crash can write to it from inside a jail, and until
 * then it holds the journal, so that a process that is killed leaves its breadcrumbs.
 * Async-signal-safe, but callers hold the crash lock. */
#ifndef FAULTLINE_HANDLER_CAPTURE_RUN_FILE_H
#define FAULTLINE_HANDLER_CAPTURE_RUN_FILE_H

#include "handler/api/settings.h"

struct run_file {
    int fd;
    pid_t pid; /* of the process that may write to it */
    dev_t device;
    ino_t inode;
    char id[REPORT_ID_SIZE];
    char path[PATH_MAX];
};

/* Replaces any run file that is open, but only on success. */
bool run_file_open(const struct settings *settings, struct faultline_error *error);

/* At a clean end: leaves no trace. In the child of a fork() it only lets go of the parent's. */
void run_file_close(void);

/* At a crash: moves the journal out of the file and hands the file over. Returns NULL if there is
 * none, or if the application has closed its descriptor; such a file is removed. */
const struct run_file *run_file_take(void);

/* Marks a file that has been taken, and cannot be removed, as holding nothing. */
void run_file_void(void);

/* -1 if there is none. */
int run_file_descriptor(void);

#endif
