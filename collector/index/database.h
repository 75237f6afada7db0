/* An SQLite connection that takes its parameters and gives its rows as JSON values. */
#ifndef FAULTLINE_COLLECTOR_INDEX_DATABASE_H
#define FAULTLINE_COLLECTOR_INDEX_DATABASE_H

#include "base/error.h"

#include <jansson.h>
#include <pthread.h>
#include <sqlite3.h>

enum { DATABASE_STATEMENT_LIMIT = 32 };

/* Start one zeroed. Threads may share it. */
struct database {
    sqlite3 *connection;
    pthread_mutex_t lock;
    struct {
        const char *sql;
        sqlite3_stmt *prepared;
    } statements[DATABASE_STATEMENT_LIMIT];
};

/* Close it even after a failure. A damaged file gives FAULTLINE_ERROR_FORMAT, here or later. With
 * `is_durable`, a commit waits for the disk. */
bool database_open(struct database *database, const char *path, bool is_durable,
                   struct faultline_error *error);
void database_close(struct database *database);

/* Runs statements that have no parameters. */
bool database_execute(struct database *database, const char *sql, struct faultline_error *error);

/* These run one statement, which must be a string constant. ":name" stands for that member of
 * `parameters`, and is NULL if there is none. They take `parameters`, which may be NULL only if
 * the statement has none. */

/* Passes each row to `visit` as an object. `visit` must not use this database. */
typedef bool row_visitor(void *context, json_t *row);
bool database_visit(struct database *database, const char *sql, json_t *parameters,
                    row_visitor *visit, void *context, struct faultline_error *error);

/* Returns an array of the rows, or NULL. */
json_t *database_query(struct database *database, const char *sql, json_t *parameters,
                       struct faultline_error *error);

bool database_change(struct database *database, const char *sql, json_t *parameters,
                     struct faultline_error *error);

/* A transaction is always open: changes gather until this call. If it fails they are undone. */
bool database_commit(struct database *database, struct faultline_error *error);

/* Commits, and rewrites the file and its log so that they hold no trace of deleted rows. */
bool database_purge(struct database *database, struct faultline_error *error);

/* Members of a row: NULL or 0 if there is no such member, or no row. */
const char *row_text(const json_t *row, const char *name);
json_int_t row_number(const json_t *row, const char *name);

#endif
