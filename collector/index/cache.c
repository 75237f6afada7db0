#include "collector/index/cache.h"

#include "base/macros.h"
#include "base/text.h"
#include "collector/embed.h"

#include <unistd.h>

EMBED_TEXT(cache_schema, "index/cache.sql");

static bool is_usable(struct database *cache)
{
    json_t *rows =
        database_query(cache,
                       "SELECT 1 FROM settings, pragma_quick_check WHERE name = 'schema' "
                       "AND value = :schema AND quick_check = 'ok'",
                       json_pack("{s:s}", "schema", cache_schema), NULL);
    bool usable = json_array_size(rows) == 1;
    json_decref(rows);
    return usable;
}

static bool import_member(void *history, json_t *row)
{
    return history_set_member(history, row_text(row, "id"), row_text(row, "signature"), NULL);
}

/* Links to these groups may be in use. The query fails on every other kind of index. */
static bool import_first_release(struct database *cache, struct history *history,
                                 struct faultline_error *error)
{
    database_visit(cache,
                   "SELECT id, signature FROM reports "
                   "WHERE title NOT IN ('Waiting to be symbolized', 'Could not be symbolized')",
                   NULL, import_member, history, NULL);
    return database_commit(&history->database, error);
}

static bool create(struct database *cache, const char *path, struct faultline_error *error)
{
    static const char *const suffixes[] = {"-wal", "-shm", ""};
    database_close(cache);
    for (size_t i = 0; i < COUNT(suffixes); i++) {
        char file[PATH_MAX];
        if (text_print(file, sizeof file, "%s%s", path, suffixes[i]))
            unlink(file);
    }
    return database_open(cache, path, false, error) &&
           database_execute(cache, cache_schema, error) &&
           database_change(cache, "INSERT INTO settings VALUES ('schema', :schema)",
                           json_pack("{s:s}", "schema", cache_schema), error) &&
           database_commit(cache, error);
}

bool cache_open(struct database *cache, const char *path, bool rebuild, struct history *history,
                struct faultline_error *error)
{
    bool opened = database_open(cache, path, false, NULL);
    if (opened && !rebuild && is_usable(cache))
        return true;
    return (!opened || import_first_release(cache, history, error)) && create(cache, path, error);
}

static bool load_stack(void *catalog, json_t *row)
{
    json_t *stack = json_loads(row_text(row, "json"), 0, NULL);
    if (stack)
        catalog_add_stack(catalog, row_text(row, "hash"), stack);
    json_decref(stack);
    return true;
}

/* A report whose stack is missing is left to the scan, which finds it as a new one. */
static bool load_report(void *context, json_t *row)
{
    struct catalog *catalog = context;
    struct report_row report = {
        .id = row_text(row, "id"),
        .path = row_text(row, "path"),
        .product = row_text(row, "product"),
        .version = row_text(row, "version"),
        .terms = row_text(row, "terms"),
        .time = row_number(row, "time"),
        .size = (uint64_t)row_number(row, "size"),
        .analyzed_at = (uint64_t)row_number(row, "analyzed_at"),
        .state = ENTRY_ANALYZED,
        .stack = pool_find(&catalog->stacks, row_text(row, "stack")),
        .is_waiting = row_number(row, "is_stale") != 0,
    };
    return report.stack == POOL_ABSENT || catalog_put_report(catalog, &report) != 0;
}

bool cache_load(struct database *cache, struct catalog *catalog, int64_t inputs,
                struct faultline_error *error)
{
    return database_visit(cache, "SELECT * FROM stacks", NULL, load_stack, catalog, error) &&
           database_visit(cache, "SELECT *, inputs != :inputs AS is_stale FROM reports",
                          json_pack("{s:I}", "inputs", (json_int_t)inputs), load_report, catalog,
                          error) &&
           catalog_check(catalog, error);
}

bool cache_save_stack(struct database *cache, const char *hash, const char *json,
                      struct faultline_error *error)
{
    return database_change(cache, "INSERT OR IGNORE INTO stacks VALUES (:hash, :json)",
                           json_pack("{s:s, s:s}", "hash", hash, "json", json), error);
}

/* A report keeps its rowid, so that reports are loaded in the order in which they arrived. */
bool cache_save_report(struct database *cache, const struct report_row *row, const char *stack_hash,
                       int64_t inputs, struct faultline_error *error)
{
    return database_change(
        cache,
        "INSERT INTO reports VALUES (:id, :path, :size, :time, :product, :version, :terms, :stack, "
        ":analyzed_at, :inputs) "
        "ON CONFLICT (id) DO UPDATE SET (path, size, time, product, version, terms, stack, "
        "analyzed_at, inputs) = "
        "(:path, :size, :time, :product, :version, :terms, :stack, :analyzed_at, :inputs)",
        json_pack("{s:s, s:s, s:I, s:I, s:s, s:s, s:s?, s:s, s:I, s:I}", "id", row->id, "path",
                  row->path, "size", (json_int_t)row->size, "time", (json_int_t)row->time,
                  "product", row->product, "version", row->version, "terms", row->terms, "stack",
                  stack_hash, "analyzed_at", (json_int_t)row->analyzed_at, "inputs",
                  (json_int_t)inputs),
        error);
}

bool cache_remove_report(struct database *cache, const char *id, struct faultline_error *error)
{
    return database_change(cache, "DELETE FROM reports WHERE id = :id",
                           json_pack("{s:s}", "id", id), error);
}

bool cache_remove_unused_stacks(struct database *cache, struct faultline_error *error)
{
    return database_change(
        cache, "DELETE FROM stacks WHERE hash NOT IN (SELECT stack FROM reports)", NULL, error);
}
