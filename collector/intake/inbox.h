/* The folder of a store that holds received reports. collector/paths.h shows what is in it. */
#ifndef FAULTLINE_COLLECTOR_INTAKE_INBOX_H
#define FAULTLINE_COLLECTOR_INTAKE_INBOX_H

#include "collector/index/index.h"
#include "collector/intake/spool.h"
#include "collector/options.h"

enum { INBOX_LOCK_COUNT = 256 };

struct inbox {
    const char *root;
    int folder_fd; /* locked, so that a store has one collector */
    struct spool spool, symbol_spool;
    struct index index;
    pthread_mutex_t id_locks[INBOX_LOCK_COUNT];
};

/* Returns a descriptor that holds the lock on a store's inbox, or -1. */
int inbox_lock(const char *root, struct faultline_error *error);

/* Waits until a file's content, or a folder's names, are on the disk. */
bool inbox_sync(const char *path, struct faultline_error *error);

/* Close it even after a failure. */
bool inbox_open(struct inbox *inbox, const struct collector_options *options,
                struct faultline_error *error);
void inbox_close(struct inbox *inbox);

/* A report's files, of which the companions may be empty. */
struct report_files {
    struct spool_file dump, resolved, form;
};

/* Returns once a report with this id is safely on the disk: this one, or one that came before. */
bool inbox_add(struct inbox *inbox, const struct report *report, struct report_files *parts,
               struct faultline_error *error);

#endif
