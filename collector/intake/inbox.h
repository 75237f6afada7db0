/* The folder of a store that holds received reports.
 *
 *   ROOT/@received/ID.dmp         an uploaded report, with the usual companions
 *   ROOT/@received/incoming/      uploads in progress
 *   ROOT/@received/index.sqlite   the index of every report below ROOT
 *
 * One folder holds all products, so nothing that a client sends chooses a path but the id's hex
 * digits, and the quotas and uploads of a local program never touch what was received. */
#ifndef FAULTLINE_COLLECTOR_INTAKE_INBOX_H
#define FAULTLINE_COLLECTOR_INTAKE_INBOX_H

#include "collector/index/index.h"
#include "collector/intake/spool.h"
#include "collector/options.h"

#define INBOX_FOLDER "@received"
enum { INBOX_LOCK_COUNT = 256 };

struct inbox {
    const char *root;
    int folder_fd; /* locked, so that a store has one collector */
    struct spool spool;
    struct index index;
    pthread_mutex_t id_locks[INBOX_LOCK_COUNT];
};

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
