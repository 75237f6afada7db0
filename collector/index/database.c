#include "collector/index/database.h"

#include <fcntl.h>
#include <unistd.h>

enum { BUSY_MILLISECONDS = 5000 };

static bool fail(struct database *database, struct faultline_error *error)
{
    int code = sqlite3_errcode(database->connection);
    bool damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
    return error_set(error, damaged ? FAULTLINE_ERROR_FORMAT : FAULTLINE_ERROR_SYSTEM,
                     "cannot use %s: %s", sqlite3_db_filename(database->connection, "main"),
                     sqlite3_errmsg(database->connection));
}

/* SQLite would let everyone read a file of its own making. */
static bool create_private(const char *path, struct faultline_error *error)
{
    if (access(path, F_OK) == 0)
        return true;
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return (fd >= 0 && close(fd) == 0) || error_from_errno(error, "cannot create %s", path);
}

bool database_open(struct database *database, const char *path, bool is_durable,
                   struct faultline_error *error)
{
    *database = (struct database){.lock = PTHREAD_MUTEX_INITIALIZER};
    if (!create_private(path, error))
        return false;
    if (sqlite3_open_v2(path, &database->connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        NULL) != SQLITE_OK)
        return error_set(error, FAULTLINE_ERROR_SYSTEM, "cannot open %s: %s", path,
                         sqlite3_errmsg(database->connection));
    sqlite3_busy_timeout(database->connection, BUSY_MILLISECONDS);
    return database_execute(
               database, is_durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL",
               error) &&
           database_execute(database,
                            "PRAGMA journal_mode = WAL; PRAGMA cache_size = -16384;"
                            "PRAGMA wal_autocheckpoint = 4096; BEGIN",
                            error);
}

void database_close(struct database *database)
{
    for (size_t i = 0; i < DATABASE_STATEMENT_LIMIT; i++)
        sqlite3_finalize(database->statements[i].prepared);
    sqlite3_close(database->connection);
    *database = (struct database){0};
}

bool database_execute(struct database *database, const char *sql, struct faultline_error *error)
{
    pthread_mutex_lock(&database->lock);
    bool done = sqlite3_exec(database->connection, sql, NULL, NULL, NULL) == SQLITE_OK ||
                fail(database, error);
    pthread_mutex_unlock(&database->lock);
    return done;
}

static sqlite3_stmt *prepare(struct database *database, const char *sql)
{
    size_t i = 0;
    while (i < DATABASE_STATEMENT_LIMIT - 1 && database->statements[i].sql &&
           database->statements[i].sql != sql)
        i++;
    sqlite3_stmt **prepared = &database->statements[i].prepared;
    if (database->statements[i].sql != sql || !*prepared) {
        sqlite3_finalize(*prepared);
        database->statements[i].sql = sql;
        sqlite3_prepare_v2(database->connection, sql, -1, prepared, NULL);
    }
    return *prepared;
}

static int bind_value(sqlite3_stmt *statement, int index, const json_t *value)
{
    if (json_is_string(value))
        return sqlite3_bind_text(statement, index, json_string_value(value), -1, SQLITE_STATIC);
    if (json_is_integer(value))
        return sqlite3_bind_int64(statement, index, json_integer_value(value));
    return sqlite3_bind_null(statement, index);
}

static bool bind_all(sqlite3_stmt *statement, const json_t *parameters)
{
    for (int i = sqlite3_bind_parameter_count(statement); i > 0; i--) {
        const char *name = sqlite3_bind_parameter_name(statement, i) + 1;
        if (bind_value(statement, i, json_object_get(parameters, name)) != SQLITE_OK)
            return false;
    }
    return true;
}

static json_t *read_column(sqlite3_stmt *statement, int index)
{
    switch (sqlite3_column_type(statement, index)) {
    case SQLITE_NULL:
        return json_null();
    case SQLITE_INTEGER:
        return json_integer(sqlite3_column_int64(statement, index));
    default:
        return json_string((const char *)sqlite3_column_text(statement, index));
    }
}

static json_t *read_row(sqlite3_stmt *statement)
{
    json_t *row = json_object();
    for (int i = 0; row && i < sqlite3_column_count(statement); i++) {
        if (json_object_set_new_nocheck(row, sqlite3_column_name(statement, i),
                                        read_column(statement, i))) {
            json_decref(row);
            return NULL;
        }
    }
    return row;
}

static bool visit_rows(struct database *database, sqlite3_stmt *statement, row_visitor *visit,
                       void *context, struct faultline_error *error)
{
    int result;
    while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
        json_t *row = read_row(statement);
        bool visited = row && visit(context, row);
        json_decref(row);
        if (!visited)
            return error_out_of_memory(error);
    }
    return result == SQLITE_DONE || fail(database, error);
}

bool database_visit(struct database *database, const char *sql, json_t *parameters,
                    row_visitor *visit, void *context, struct faultline_error *error)
{
    pthread_mutex_lock(&database->lock);
    sqlite3_stmt *statement = prepare(database, sql);
    bool done;
    if (statement && !parameters && sqlite3_bind_parameter_count(statement) > 0)
        done = error_out_of_memory(error);
    else if (statement && bind_all(statement, parameters))
        done = visit_rows(database, statement, visit, context, error);
    else
        done = fail(database, error);
    sqlite3_reset(statement);
    pthread_mutex_unlock(&database->lock);
    json_decref(parameters);
    return done;
}

static bool append_row(void *rows, json_t *row)
{
    return json_array_append(rows, row) == 0;
}

json_t *database_query(struct database *database, const char *sql, json_t *parameters,
                       struct faultline_error *error)
{
    json_t *rows = json_array();
    if (database_visit(database, sql, parameters, append_row, rows, error) &&
        (rows || error_out_of_memory(error)))
        return rows;
    json_decref(rows);
    return NULL;
}

bool database_change(struct database *database, const char *sql, json_t *parameters,
                     struct faultline_error *error)
{
    json_t *rows = database_query(database, sql, parameters, error);
    json_decref(rows);
    return rows != NULL;
}

static bool commit_with(struct database *database, const char *sql, struct faultline_error *error)
{
    if (database_execute(database, sql, error))
        return true;
    database_execute(database, "ROLLBACK", NULL); /* unless SQLite has done so */
    database_execute(database, "BEGIN", NULL);
    return false;
}

bool database_commit(struct database *database, struct faultline_error *error)
{
    return commit_with(database, "COMMIT; BEGIN", error);
}

/* secure_delete is not enough: it misses the copies that rows leave when they move between pages.
 */
bool database_purge(struct database *database, struct faultline_error *error)
{
    return commit_with(database, "COMMIT; VACUUM; PRAGMA wal_checkpoint(TRUNCATE); BEGIN", error);
}

const char *row_text(const json_t *row, const char *name)
{
    return json_string_value(json_object_get(row, name));
}

json_int_t row_number(const json_t *row, const char *name)
{
    return json_integer_value(json_object_get(row, name));
}
