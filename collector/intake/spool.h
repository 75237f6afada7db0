/* The files of uploads in progress, and the disk space that they and the store may take. */
#ifndef FAULTLINE_COLLECTOR_INTAKE_SPOOL_H
#define FAULTLINE_COLLECTOR_INTAKE_SPOOL_H

#include "base/file.h"
#include "collector/index/index.h"
#include "collector/refusal.h"
#include "store/store.h"

#include <stdatomic.h>

struct spool {
    char directory[PATH_MAX];
    _Atomic uint64_t spooled;

    /* For reports only. Debug files have no limit but the disk's, and drop nothing. */
    struct index *index;
    uint64_t limit; /* on the reports in the store and in the spool */
    pthread_mutex_t drop_lock;
    _Atomic bool is_full; /* a report was refused, and none has been stored since */
};

/* Creates the directory, and removes what a killed collector has left in it. */
bool spool_prepare(struct spool *spool, struct faultline_error *error);

/* If `size` more bytes would pass the limit or nearly fill the file system, drops repeats to make
 * room. Refuses if none is left. */
bool spool_check_room(struct spool *spool, uint64_t size, struct refusal *refusal);

/* Start one as {spool}. The file is created when it is first used. */
struct spool_file {
    struct spool *spool;
    uint64_t size;
    bool is_open;
    struct store_file file;
    struct file_view view;
};

bool spool_file_append(struct spool_file *file, const void *bytes, size_t size,
                       struct refusal *refusal);

/* For writers that take file.fd: open it, let them write, and then measure it. */
bool spool_file_open(struct spool_file *file, struct refusal *refusal);
bool spool_file_measure(struct spool_file *file, struct refusal *refusal);

/* Sets file->view, which lasts until the file is released. */
bool spool_file_map(struct spool_file *file, struct refusal *refusal);

/* Starts writing it out, so that the commits of several files wait for the disk together. */
void spool_file_flush(struct spool_file *file);

/* Gives the file its name in the store once its content is on the disk. The name itself is
 * durable only after the directory has been synced. */
bool spool_file_commit(struct spool_file *file, const char *path, struct faultline_error *error);

/* Discards the file, unless it was committed. */
void spool_file_release(struct spool_file *file);

#endif
