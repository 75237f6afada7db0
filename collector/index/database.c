#include "collector/index/database.h"

#include <fcntl.h>
#include <unistd.h>

enum { BUSY_MILLISECONDS = 5000 };

static bool fail(struct database *database, struct faultline_error *error)
{
    int code = sqlite3_errcode(database->connection);
    bool damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
    return error_set(error, damaged ? FAULTLINE_ERROR_FORMAT : FAULTLINE_ERROR_SYSTEM,
                     "cannot use the index: %s", sqlite3_errmsg(database->connection));
}

/* SQLite would let everyone read a file of its own making. */
static bool create_private(const char *path, struct faultline_error *error)
{
    if (access(path, F_OK) == 0)
        return true;
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return (fd >= 0 && close(fd) == 0) || error_from_errno(error, "cannot create %s", path);
}

bool database_open(struct database *database, const char *path, struct faultline_error *error)
{
    *database = (struct database){.lock = PTHREAD_MUTEX_INITIALIZER};
    if (!create_private(path, error))
        return false;
    if (sqlite3_open_v2(path, &database->connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        NULL) != SQLITE_OK)
        return fail(database, error);
    sqlite3_busy_timeout(database->connection, BUSY_MILLISECONDS);
    return database_execute(database,
                            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                            "PRAGMA recursive_triggers = ON; PRAGMA temp_store = MEMORY;"
                            "PRAGMA cache_size = -16384; PRAGMA wal_autocheckpoint = 4096",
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

static bool append_row(json_t *rows, sqlite3_stmt *statement)
{
    json_t *row = json_object();
    if (json_array_append_new(rows, row) != 0)
        return false;
    for (int i = 0; i < sqlite3_column_count(statement); i++)
        if (json_object_set_new(row, sqlite3_column_name(statement, i), read_column(statement, i)))
            return false;
    return true;
}

static bool collect_rows(struct database *database, sqlite3_stmt *statement, json_t *rows,
                         struct faultline_error *error)
{
    int result;
    while ((result = sqlite3_step(statement)) == SQLITE_ROW)
        if (!append_row(rows, statement))
            return error_out_of_memory(error);
    return result == SQLITE_DONE || fail(database, error);
}

json_t *database_query(struct database *database, const char *sql, const json_t *parameters,
                       struct faultline_error *error)
{
    json_t *rows = json_array();
    if (!rows) {
        error_out_of_memory(error);
        return NULL;
    }
    pthread_mutex_lock(&database->lock);
    sqlite3_stmt *statement = prepare(database, sql);
    bool done = statement && bind_all(statement, parameters)
                    ? collect_rows(database, statement, rows, error)
                    : fail(database, error);
    sqlite3_reset(statement);
    pthread_mutex_unlock(&database->lock);
    if (done)
        return rows;
    json_decref(rows);
    return NULL;
}

bool database_change(struct database *database, const char *sql, const json_t *parameters,
                     struct faultline_error *error)
{
    json_t *rows = database_query(database, sql, parameters, error);
    json_decref(rows);
    return rows != NULL;
}

const char *row_text(const json_t *row, const char *name)
{
    return json_string_value(json_object_get(row, name));
}

json_int_t row_number(const json_t *row, const char *name)
{
    return json_integer_value(json_object_get(row, name));
}
