#include "collector/index/index.h"

#include "base/macros.h"
#include "base/text.h"
#include "collector/embed.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define WAITING_TITLE "Waiting to be symbolized"
enum { LABEL_LIMIT = 200 };

EMBED_TEXT(index_schema, "index/schema.sql");

/* Runs a query whose one parameter is ":key". */
static json_t *query_by_key(struct database *database, const char *sql, const char *key,
                            struct faultline_error *error)
{
    json_t *parameters = json_pack("{s:o}", "key", json_string_nocheck(key));
    json_t *rows = parameters ? database_query(database, sql, parameters, error) : NULL;
    if (!parameters)
        error_out_of_memory(error);
    json_decref(parameters);
    return rows;
}

static bool change_by_key(struct index *index, const char *sql, const char *key,
                          struct faultline_error *error)
{
    json_t *rows = query_by_key(&index->writer, sql, key, error);
    json_decref(rows);
    return rows != NULL;
}

static bool is_usable(struct index *index)
{
    json_t *rows = query_by_key(&index->writer,
                                "SELECT 1 FROM settings, pragma_quick_check WHERE name = 'schema' "
                                "AND value = :key AND quick_check = 'ok'",
                                index_schema, NULL);
    bool sound = json_array_size(rows) == 1;
    json_decref(rows);
    return sound;
}

static bool create(struct index *index, const char *path, struct faultline_error *error)
{
    static const char *const suffixes[] = {"-wal", "-shm", ""};
    database_close(&index->writer);
    for (size_t i = 0; i < COUNT(suffixes); i++) {
        char file[PATH_MAX];
        if (text_print(file, sizeof file, "%s%s", path, suffixes[i]))
            unlink(file);
    }
    return database_open(&index->writer, path, error) &&
           database_execute(&index->writer, index_schema, error) &&
           change_by_key(index, "INSERT INTO settings VALUES ('schema', :key)", index_schema,
                         error);
}

bool index_note_symbols(struct index *index, const char *symbols, struct faultline_error *error)
{
    return change_by_key(index,
                         "UPDATE reports SET analyzed = 0 "
                         "WHERE :key IS NOT (SELECT value FROM settings WHERE name = 'symbols')",
                         symbols, error) &&
           change_by_key(index, "REPLACE INTO settings VALUES ('symbols', :key)", symbols, error);
}

static bool measure(struct index *index, struct faultline_error *error)
{
    json_t *rows =
        database_query(&index->writer, "SELECT sum(size) AS size FROM reports", NULL, error);
    index->stored = (uint64_t)row_number(json_array_get(rows, 0), "size");
    json_decref(rows);
    return rows != NULL;
}

bool index_open(struct index *index, const char *root, const char *path, bool anew,
                struct faultline_error *error)
{
    *index = (struct index){root, .change_lock = PTHREAD_MUTEX_INITIALIZER};
    bool usable = !anew && database_open(&index->writer, path, NULL) && is_usable(index);
    return (usable || create(index, path, error)) && database_open(&index->reader, path, error) &&
           measure(index, error) && database_execute(&index->writer, "BEGIN", error);
}

bool index_path(const char *root, char path[PATH_MAX], const char *below_root,
                struct faultline_error *error)
{
    return text_print(path, PATH_MAX, "%s/%s", root, below_root) ||
           error_set(error, FAULTLINE_ERROR_SYSTEM, "the store's path is too long");
}

bool index_commit(struct index *index, struct faultline_error *error)
{
    if (database_execute(&index->writer, "COMMIT; BEGIN", error))
        return true;
    database_execute(&index->writer, "ROLLBACK", NULL); /* unless SQLite has done so */
    database_execute(&index->writer, "BEGIN", NULL);
    measure(index, NULL);
    return false;
}

void index_close(struct index *index)
{
    if (index->reader.connection)
        index_commit(index, NULL);
    database_close(&index->reader);
    database_close(&index->writer);
}

static bool set_label(json_t *row, const char *name, const char *raw)
{
    if (!raw)
        return true;
    size_t length = strnlen(raw, LABEL_LIMIT);
    while (length > 0 && (raw[length] & 0xc0) == 0x80) /* not in the middle of a character */
        length--;
    char buffer[LABEL_LIMIT * TEXT_PRINTABLE_GROWTH + 1];
    struct text label = TEXT_IN(buffer);
    text_append_printable(&label, raw, length);
    return json_object_set_new(row, name, json_string(buffer)) == 0;
}

static bool set_signature(json_t *row, const char *signature)
{
    if (signature)
        return set_label(row, "signature", signature);
    const char *product = row_text(row, "product"), *title = row_text(row, "title");
    uint64_t hash = text_hash(TEXT_HASH_START, product, strlen(product) + 1);
    hash = text_hash(hash, title, strlen(title));
    return json_object_set_new(row, "signature", json_sprintf("%016" PRIx64, hash)) == 0;
}

static bool apply_summary(json_t *row, const struct index_summary *summary,
                          struct faultline_error *error)
{
    json_int_t time = row_number(row, "time");
    if (summary->time > 0)
        time = MIN(time, summary->time);
    return (row && set_label(row, "product", summary->product) &&
            set_label(row, "version", summary->version) &&
            set_label(row, "title", summary->title) && set_signature(row, summary->signature) &&
            json_object_set_new(row, "time", json_integer(time)) == 0 &&
            json_object_set_new(row, "analyzed", json_integer(summary->title != NULL)) == 0) ||
           error_out_of_memory(error);
}

#define REPORT_VALUES                                                                              \
    "(:id, :path, :size, :time, :product, :version, :signature, :title, :analyzed)"

bool index_add(struct index *index, const struct index_file *file,
               const struct index_summary *summary, struct faultline_error *error)
{
    json_t *row =
        json_pack("{s:s, s:s, s:I, s:I, s:s, s:s, s:s}", "id", file->id, "path", file->path, "size",
                  (json_int_t)file->size, "time", (json_int_t)file->time, "product", "", "version",
                  "", "title", WAITING_TITLE);
    json_t *added = NULL;
    if (apply_summary(row, summary, error))
        added = database_query(&index->writer,
                               "INSERT INTO reports VALUES " REPORT_VALUES
                               " ON CONFLICT (id) DO NOTHING RETURNING size",
                               row, error);
    index->stored += (uint64_t)row_number(json_array_get(added, 0), "size");
    json_decref(row);
    json_decref(added);
    return added != NULL;
}

bool index_update(struct index *index, const char *id, const struct index_summary *summary,
                  struct faultline_error *error)
{
    pthread_mutex_lock(&index->change_lock);
    json_t *rows = query_by_key(&index->writer, "SELECT * FROM reports WHERE id = :key", id, error);
    json_t *row = json_array_get(rows, 0);
    bool updated =
        rows &&
        (!row || (apply_summary(row, summary, error) &&
                  database_change(&index->writer, "REPLACE INTO reports VALUES " REPORT_VALUES, row,
                                  error)));
    pthread_mutex_unlock(&index->change_lock);
    json_decref(rows);
    return updated;
}

bool index_remove(struct index *index, const char *id, struct faultline_error *error)
{
    pthread_mutex_lock(&index->change_lock);
    json_t *removed = query_by_key(&index->writer,
                                   "DELETE FROM reports WHERE id = :key RETURNING size", id, error);
    pthread_mutex_unlock(&index->change_lock);
    index->stored -= (uint64_t)row_number(json_array_get(removed, 0), "size");
    json_decref(removed);
    return removed != NULL;
}

json_t *index_find(struct index *index, const char *id, struct faultline_error *error)
{
    return query_by_key(&index->reader,
                        "SELECT " INDEX_REPORT_COLUMNS " FROM reports "
                        "WHERE id >= :key AND id < :key || '~' ORDER BY id LIMIT 2",
                        id, error);
}

json_t *index_list_waiting(struct index *index, struct faultline_error *error)
{
    char limit[8];
    text_print(limit, sizeof limit, "%d", INDEX_WAITING_LIMIT);
    return query_by_key(
        &index->writer,
        "SELECT id, path FROM reports WHERE analyzed = 0 ORDER BY rowid DESC LIMIT :key", limit,
        error);
}

json_t *index_list_after(struct index *index, const char *id, struct faultline_error *error)
{
    return query_by_key(&index->writer,
                        "SELECT id, path FROM reports WHERE id > :key ORDER BY id LIMIT 1024", id,
                        error);
}
