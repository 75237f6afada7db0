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

/* Close it even after a failure. A damaged file gives FAULTLINE_ERROR_FORMAT, here or later. */
bool database_open(struct database *database, const char *path, struct faultline_error *error);
void database_close(struct database *database);

/* Runs statements that have no parameters. */
bool database_execute(struct database *database, const char *sql, struct faultline_error *error);

/* Runs one statement, which must be a string constant, and returns its rows as an array of objects,
 * or NULL. ":name" stands for that member of `parameters`, and is NULL if there is none. */
json_t *database_query(struct database *database, const char *sql, const json_t *parameters,
                       struct faultline_error *error);

/* The same for a statement whose rows do not matter. */
bool database_change(struct database *database, const char *sql, const json_t *parameters,
                     struct faultline_error *error);

/* Members of a row: NULL or 0 if there is no such member, or no row. */
const char *row_text(const json_t *row, const char *name);
json_int_t row_number(const json_t *row, const char *name);

#endif
