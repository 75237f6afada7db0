#include "collector/index/history.h"

#include "collector/embed.h"

#include <string.h>

enum { HISTORY_VERSION = 1 };

EMBED_TEXT(history_schema, "index/history.sql");

static bool query_number(struct history *history, const char *sql, int64_t *number,
                         struct faultline_error *error)
{
    json_t *rows = database_query(&history->database, sql, NULL, error);
    *number = row_number(json_array_get(rows, 0), "number");
    json_decref(rows);
    return rows != NULL;
}

bool history_open(struct history *history, const char *path, struct faultline_error *error)
{
    int64_t version;
    if (!database_open(&history->database, path, true, error) ||
        !query_number(history, "SELECT user_version AS number FROM pragma_user_version", &version,
                      error))
        return false;
    if (version > HISTORY_VERSION)
        return error_set(error, FAULTLINE_ERROR_FORMAT, "%s was written by a later release", path);
    return database_execute(&history->database, history_schema, error) &&
           query_number(history, "SELECT time AS number FROM created", &history->created, error) &&
           database_commit(&history->database, error);
}

static bool load_group(void *context, json_t *row)
{
    struct catalog *catalog = context;
    struct triage triage = {
        .resolved_in = pool_add_string(&catalog->texts, row_text(row, "resolved_in")),
        .resolved_after = pool_add_string(&catalog->texts, row_text(row, "resolved_after")),
        .regressed_in = pool_add_string(&catalog->texts, row_text(row, "regressed_in")),
        .note = pool_add_string(&catalog->texts, row_text(row, "note")),
        .merged_into = pool_add_string(&catalog->groups, row_text(row, "merged_into")),
        .status_time = row_number(row, "status_time"),
        .note_time = row_number(row, "note_time"),
    };
    for (enum group_status status = 0; status < GROUP_STATUS_COUNT; status++)
        if (strcmp(row_text(row, "status"), group_status_names[status]) == 0)
            triage.status = status;
    uint32_t moved_to = pool_add_string(&catalog->groups, row_text(row, "moved_to"));
    uint32_t number = pool_add_string(&catalog->groups, row_text(row, "signature"));
    *catalog_group(catalog, number) =
        (struct group){.moved_to = moved_to, .is_recorded = true, .triage = triage};
    return number != 0;
}

static bool load_dropped(void *context, json_t *row)
{
    struct catalog *catalog = context;
    uint32_t group = pool_add_string(&catalog->groups, row_text(row, "signature"));
    uint32_t bucket =
        catalog_add_bucket(catalog, group, row_text(row, "product"), row_text(row, "version"));
    catalog_add_dropped(catalog, bucket, (uint32_t)row_number(row, "time"),
                        (uint32_t)row_number(row, "count"));
    return true;
}

bool history_load(struct history *history, struct catalog *catalog, struct faultline_error *error)
{
    return database_visit(&history->database, "SELECT * FROM groups", NULL, load_group, catalog,
                          error) &&
           database_visit(&history->database, "SELECT * FROM dropped", NULL, load_dropped, catalog,
                          error) &&
           catalog_check(catalog, error);
}

bool history_save_group(struct history *history, struct catalog *catalog, uint32_t group,
                        struct faultline_error *error)
{
    struct group *record = catalog_group(catalog, group);
    const struct triage *triage = &record->triage;
    record->is_recorded = true;
    return database_change(
        &history->database,
        "REPLACE INTO groups VALUES (:signature, :status, :resolved_in, :resolved_after, "
        ":regressed_in, :note, :merged_into, :moved_to, :status_time, :note_time)",
        json_pack("{s:s, s:s, s:s, s:s, s:s, s:s, s:s, s:s, s:I, s:I}", "signature",
                  pool_string(&catalog->groups, group), "status",
                  group_status_names[triage->status], "resolved_in",
                  catalog_text(catalog, triage->resolved_in), "resolved_after",
                  catalog_text(catalog, triage->resolved_after), "regressed_in",
                  catalog_text(catalog, triage->regressed_in), "note",
                  catalog_text(catalog, triage->note), "merged_into",
                  pool_string(&catalog->groups, triage->merged_into), "moved_to",
                  pool_string(&catalog->groups, record->moved_to), "status_time",
                  (json_int_t)triage->status_time, "note_time", (json_int_t)triage->note_time),
        error);
}

bool history_find_member(struct history *history, struct catalog *catalog, const char *id,
                         uint32_t *group, struct faultline_error *error)
{
    json_t *rows =
        database_query(&history->database, "SELECT signature FROM members WHERE id = :id",
                       json_pack("{s:s}", "id", id), error);
    *group = pool_add_string(&catalog->groups, row_text(json_array_get(rows, 0), "signature"));
    json_decref(rows);
    return rows != NULL;
}

bool history_set_member(struct history *history, const char *id, const char *signature,
                        struct faultline_error *error)
{
    return database_change(&history->database,
                           signature ? "REPLACE INTO members VALUES (:id, :signature)"
                                     : "DELETE FROM members WHERE id = :id",
                           json_pack("{s:s, s:s?}", "id", id, "signature", signature), error);
}

static void is_in_catalog(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    const char *id = (const char *)sqlite3_value_text(arguments[0]);
    sqlite3_result_int(call, !id || catalog_find_report(sqlite3_user_data(call), id));
}

bool history_forget_absent(struct history *history, const struct catalog *catalog, bool *has_found,
                           struct faultline_error *error)
{
    sqlite3 *connection = history->database.connection;
    if (sqlite3_create_function(connection, "is_in_catalog", 1, SQLITE_UTF8, (void *)catalog,
                                is_in_catalog, NULL, NULL) != SQLITE_OK)
        return error_out_of_memory(error);
    bool done = database_execute(&history->database,
                                 "DELETE FROM members WHERE NOT is_in_catalog(id)", error);
    *has_found |= done && sqlite3_changes(connection) > 0;
    return done;
}

bool history_count_dropped(struct history *history, json_t *report, struct faultline_error *error)
{
    return database_change(
        &history->database,
        "INSERT INTO dropped VALUES (:signature, :product, :version, :time / 3600, :time, 1) "
        "ON CONFLICT (signature, product, version, hour) DO UPDATE SET count = count + 1",
        json_incref(report), error);
}

bool history_forget_dropped(struct history *history, const char *signature,
                            struct faultline_error *error)
{
    return database_change(&history->database, "DELETE FROM dropped WHERE signature = :signature",
                           json_pack("{s:s}", "signature", signature), error);
}

static json_t *describe_event(const struct catalog *catalog, uint32_t report, const char *kind)
{
    char path[PATH_MAX];
    struct report_row row = catalog_get_report(catalog, report, path);
    const struct crash_stack *stack = catalog_stack(catalog, row.stack);
    return json_pack("{s:s, s:s, s:s, s:s, s:s}", "signature",
                     pool_string(&catalog->groups, catalog_resolve_group(catalog, stack->group)),
                     "title", catalog_text(catalog, stack->title), "product", row.product,
                     "version", row.version, "kind", kind);
}

bool history_add_event(struct history *history, const struct catalog *catalog, const char *kind,
                       uint32_t report, struct faultline_error *error)
{
    return !history->records_events ||
           database_change(
               &history->database,
               "INSERT INTO events VALUES (NULL, :kind, :signature, :title, :product, :version)",
               describe_event(catalog, report, kind), error);
}

json_t *history_list_events(struct history *history, int limit, struct faultline_error *error)
{
    return database_query(
        &history->database,
        "SELECT * FROM events, (SELECT count(*) AS total, max(number) AS last FROM events) "
        "ORDER BY number LIMIT :limit",
        json_pack("{s:i}", "limit", limit), error);
}

bool history_remove_events(struct history *history, json_int_t last, struct faultline_error *error)
{
    return database_change(&history->database, "DELETE FROM events WHERE number <= :last",
                           json_pack("{s:I}", "last", last), error) &&
           database_commit(&history->database, error);
}
