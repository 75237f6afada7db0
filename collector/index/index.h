/* The catalog of a store's reports, with its two databases and its lock. Threads may share it.
 *
 * Queries see a change at once, and it reaches the disk with index_commit(). What a kill loses
 * before then, the next start finds again in the store. */
#ifndef FAULTLINE_COLLECTOR_INDEX_INDEX_H
#define FAULTLINE_COLLECTOR_INDEX_INDEX_H

#include "base/arena.h"
#include "collector/index/history.h"

#include <stdatomic.h>

struct index {
    const char *root; /* the store */
    pthread_mutex_t lock;
    /* Upkeep holds this for writing, and keeps the databases busy for seconds. Other threads that
     * use them under `lock` hold it for reading, so that they never make queries wait with them. */
    pthread_rwlock_t upkeep_lock;
    struct catalog catalog;
    struct history history;
    struct database cache;
    int64_t inputs;           /* a fingerprint of the symbols and rules that analyses use */
    uint32_t checked_modules; /* those whose uploaded_at has been read from the disk */
    bool is_scanned;
    _Atomic uint64_t stored; /* the size of all reports */
    json_t *unsaved_drops;   /* repeats that have left the catalog, but not yet the databases */
    struct {
        uint64_t count, logged, next_log_time;
    } drops; /* since the start */
};

/* Close it even after a failure. `rebuild` discards the saved analyses, but no triage. */
bool index_open(struct index *index, const char *root, int64_t inputs, bool rebuild,
                struct faultline_error *error);
void index_close(struct index *index);

/* Whoever uses index->catalog holds the lock. The other functions here take it themselves. */
struct catalog *index_lock(struct index *index);
void index_unlock(struct index *index);

bool index_commit(struct index *index, struct faultline_error *error);

/* Fills a new catalog from the databases. Free it even after a failure. */
bool index_load(struct index *index, struct catalog *catalog, struct faultline_error *error);

/* Makes the reports wait whose symbols came after their analysis. The caller holds the lock. */
void index_check_upload_times(struct index *index);

/* Adds a report that waits for analysis, unless its id is there already. It takes the id, path,
 * size and time of `row`, and its product and version, which may hold any bytes. */
bool index_add(struct index *index, struct report_row row, struct faultline_error *error);

/* The caller holds the lock. */
bool index_remove_locked(struct index *index, uint32_t report, struct faultline_error *error);

/* Reports that are analyzed together, oldest first. */
enum { BATCH_LIMIT = 1024 };
struct batch {
    uint32_t reports[BATCH_LIMIT];
    const char *paths[BATCH_LIMIT];
    size_t count;
    uint64_t started; /* nanoseconds since 1970 */
};

/* Fills a batch with the latest reports that wait. The paths go into the arena. */
bool index_take_batch(struct index *index, struct batch *batch, struct arena *arena,
                      struct faultline_error *error);

/* Records the analyzer's summary of a report, or with NULL that it failed. */
bool index_record(struct index *index, uint32_t report, const json_t *summary, uint64_t started,
                  struct faultline_error *error);

/* These make reports wait for another analysis. They stay in their groups meanwhile. */

/* All of them, if the fingerprint has changed. */
void index_set_inputs(struct index *index, int64_t inputs);
/* Those with a frame in this module. */
void index_note_symbols(struct index *index, const char *build_id);
/* Those that failed, and the latest one for each module that lacks symbols. If that one now finds
 * them, the module's other reports follow. */
void index_retry(struct index *index);

#endif
