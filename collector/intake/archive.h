/* The collector's part of a store.
 *
 *   ROOT/@received/ID.dmp         an uploaded report, with the usual companions
 *   ROOT/@received/incoming/      uploads in progress
 *   ROOT/@received/index.sqlite   the index of every report below ROOT
 *
 * One folder holds all products, so nothing that a client sends chooses a path but the id's hex
 * digits, and the quotas and uploads of a local program never touch what was received. */
#ifndef FAULTLINE_COLLECTOR_INTAKE_ARCHIVE_H
#define FAULTLINE_COLLECTOR_INTAKE_ARCHIVE_H

#include "collector/collector.h"
#include "collector/index/index.h"
#include "collector/intake/spool.h"

#define ARCHIVE_FOLDER "@received"
enum { ARCHIVE_LOCK_COUNT = 256 };

struct archive {
    const char *root;
    int folder_fd; /* locked, so that a store has one collector */
    struct spool spool;
    struct index index;
    pthread_mutex_t id_locks[ARCHIVE_LOCK_COUNT];
};

/* Close it even after a failure. */
bool archive_open(struct archive *archive, const struct collector_options *options,
                  struct faultline_error *error);
void archive_close(struct archive *archive);

/* A report's files, of which the companions may be empty. */
struct arrival {
    struct spool_file dump, resolved, form;
};

/* Returns once a report with this id is safely on the disk: this one, or one that came before. */
bool archive_add(struct archive *archive, const struct report *report, struct arrival *arrival,
                 struct faultline_error *error);

/* Turns the path that the index holds into a whole one. */
bool archive_path(const struct archive *archive, char path[PATH_MAX], const char *below_root,
                  struct faultline_error *error);

/* Brings the index up to date with what other programs have added to the store or removed. */
bool archive_scan(struct archive *archive, struct faultline_error *error);

#endif
