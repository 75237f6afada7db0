/* The files of uploads in progress, and the disk space that they and the store may take. */
#ifndef FAULTLINE_COLLECTOR_INTAKE_SPOOL_H
#define FAULTLINE_COLLECTOR_INTAKE_SPOOL_H

#include "base/file.h"
#include "collector/refusal.h"
#include "store/store.h"

#include <stdatomic.h>

struct spool {
    char directory[PATH_MAX];
    uint64_t limit;
    const _Atomic uint64_t *stored; /* the size of the store's reports */
    _Atomic uint64_t spooled;
};

/* Creates the directory, and removes what a killed collector has left in it. */
bool spool_prepare(struct spool *spool, struct faultline_error *error);

/* Refuses if `size` more bytes would pass the limit, or nearly fill the file system. */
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
