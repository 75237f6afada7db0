/* What the pages need to know of each report, in SQLite. Threads may share it.
 *
 * Changes gather in memory until index_commit(), so no upload waits for the index's files. What a
 * kill loses of them, the next start finds again in the store. */
#ifndef FAULTLINE_COLLECTOR_INDEX_INDEX_H
#define FAULTLINE_COLLECTOR_INDEX_INDEX_H

#include "collector/index/database.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>

struct index {
    const char *root;               /* the store */
    struct database writer, reader; /* two, so that a page never holds up an upload */
    pthread_mutex_t change_lock;
    _Atomic uint64_t stored; /* the size of all its reports */
};

/* An index that is damaged or of another version starts empty, as it does with `anew`. Close it
 * even after a failure. */
bool index_open(struct index *index, const char *root, const char *path, bool anew,
                struct faultline_error *error);
void index_close(struct index *index);

/* Turns a path below the store's root into a whole one. */
bool index_path(const char *root, char path[PATH_MAX], const char *below_root,
                struct faultline_error *error);

/* Lets the reader see all changes so far. If it fails, they are undone. */
bool index_commit(struct index *index, struct faultline_error *error);

/* If `symbols` is not what it was last time, all reports wait for analysis again. They stay in
 * their groups meanwhile. */
bool index_note_symbols(struct index *index, const char *symbols, struct faultline_error *error);

/* What is known of a report. The text may hold any bytes, and is cut to a length fit for a list. */
struct index_summary {
    const char *product, *version;
    const char *title;     /* NULL while the report waits for analysis */
    const char *signature; /* NULL to group it with its product's others of that title */
    int64_t time;          /* seconds since 1970; 0 if unknown */
};

struct index_file {
    const char *id, *path;
    uint64_t size;
    int64_t time; /* when it was stored, which no crash can be later than */
};

/* Does nothing if the id is there already. */
bool index_add(struct index *index, const struct index_file *file,
               const struct index_summary *summary, struct faultline_error *error);

/* Records an analysis. A NULL product or version leaves the old one. */
bool index_update(struct index *index, const char *id, const struct index_summary *summary,
                  struct faultline_error *error);

bool index_remove(struct index *index, const char *id, struct faultline_error *error);

/* The functions below return an array of rows, or NULL. */

/* Up to two reports whose ids start with `id`. */
#define INDEX_REPORT_COLUMNS "id, signature, title, product, version, time, size, path"
json_t *index_find(struct index *index, const char *id, struct faultline_error *error);

/* The ids and paths of a few reports that wait for analysis, the latest first. */
enum { INDEX_WAITING_LIMIT = 128 };
json_t *index_list_waiting(struct index *index, struct faultline_error *error);

/* The ids and paths of the next thousand reports or so, in the order of their ids. */
json_t *index_list_after(struct index *index, const char *id, struct faultline_error *error);

#endif
