#include "collector/index/index.h"

#include "base/clock.h"
#include "base/macros.h"
#include "collector/analyzer/summary.h"
#include "collector/index/cache.h"
#include "collector/index/triage.h"
#include "collector/paths.h"

#include <inttypes.h>
#include <stdlib.h>

struct catalog *index_lock(struct index *index)
{
    pthread_mutex_lock(&index->lock);
    return &index->catalog;
}

void index_unlock(struct index *index)
{
    index->stored = index->catalog.stored_size;
    pthread_mutex_unlock(&index->lock);
}

static void read_upload_times(struct index *index)
{
    struct catalog *catalog = &index->catalog;
    for (; index->checked_modules < catalog->modules.count; index->checked_modules++) {
        struct module *module = catalog_module(catalog, index->checked_modules);
        const char *build_id = pool_string(&catalog->modules, index->checked_modules);
        for (enum symbol_part part = 0; part < SYMBOL_PART_COUNT; part++) {
            uint64_t time = path_symbols_time(index->root, build_id, part);
            module->uploaded_at = MAX(module->uploaded_at, time);
        }
    }
}

/* A time in the future is ignored, or the report would be analyzed again and again until then. */
static void wait_if_symbols_are_newer(struct catalog *catalog, uint32_t report, uint64_t now)
{
    const struct entry *entry = catalog_entry(catalog, report);
    for (const uint32_t *module =
             pool_list(&catalog->lists, catalog_stack(catalog, entry->stack)->modules);
         *module; module++) {
        uint64_t uploaded_at = catalog_module(catalog, *module)->uploaded_at;
        if (uploaded_at >= entry->analyzed_at && uploaded_at <= now)
            catalog_mark_waiting(catalog, report);
    }
}

void index_check_upload_times(struct index *index)
{
    read_upload_times(index);
    uint64_t now = clock_read(CLOCK_REALTIME);
    for (uint32_t i = 1; i < index->catalog.reports.count; i++)
        wait_if_symbols_are_newer(&index->catalog, i, now);
}

bool index_load(struct index *index, struct catalog *catalog, struct faultline_error *error)
{
    return catalog_init(catalog, error) && history_load(&index->history, catalog, error) &&
           cache_load(&index->cache, catalog, index->inputs, error);
}

bool index_open(struct index *index, const char *root, int64_t inputs, bool rebuild,
                struct faultline_error *error)
{
    *index = (struct index){root, PTHREAD_MUTEX_INITIALIZER, PTHREAD_RWLOCK_INITIALIZER,
                            .inputs = inputs, .unsaved_drops = json_array()};
    char path[PATH_MAX];
    if (!path_in_store(path, root, PATH_TRIAGE, error) ||
        !history_open(&index->history, path, error) ||
        !path_in_store(path, root, PATH_INDEX, error) ||
        !cache_open(&index->cache, path, rebuild, &index->history, error) ||
        !index_load(index, &index->catalog, error))
        return false;
    index_check_upload_times(index);
    index->stored = index->catalog.stored_size;
    return true;
}

/* The history goes first: a report that the cache lacks is analyzed again, which does no harm. */
bool index_commit(struct index *index, struct faultline_error *error)
{
    return database_commit(&index->history.database, error) &&
           database_commit(&index->cache, error);
}

void index_close(struct index *index)
{
    if (index->cache.connection)
        index_commit(index, NULL);
    database_close(&index->cache);
    database_close(&index->history.database);
    catalog_free(&index->catalog);
    json_decref(index->unsaved_drops);
}

bool index_add(struct index *index, struct report_row row, struct faultline_error *error)
{
    char product[SUMMARY_LABEL_SIZE], version[SUMMARY_LABEL_SIZE];
    row.product = summary_label(product, row.product);
    row.version = summary_label(version, row.version);
    row.state = ENTRY_NEW;
    row.is_waiting = true;
    struct catalog *catalog = index_lock(index);
    if (!catalog_find_report(catalog, row.id))
        catalog_put_report(catalog, &row);
    bool added = catalog_check(catalog, error);
    index_unlock(index);
    return added;
}

bool index_remove_locked(struct index *index, uint32_t report, struct faultline_error *error)
{
    const char *id = pool_string(&index->catalog.reports, report);
    catalog_remove_report(&index->catalog, report);
    return cache_remove_report(&index->cache, id, error) &&
           history_set_member(&index->history, id, NULL, error);
}

bool index_take_batch(struct index *index, struct batch *batch, struct arena *arena,
                      struct faultline_error *error)
{
    const struct catalog *catalog = index_lock(index);
    batch->started = clock_read(CLOCK_REALTIME);
    batch->count = MIN(catalog->waiting_count, BATCH_LIMIT);
    bool taken = true;
    for (uint32_t left = (uint32_t)batch->count, i = catalog->reports.count - 1; taken && left > 0;
         i--) {
        if (!catalog_entry(catalog, i)->is_waiting)
            continue;
        char below_root[PATH_MAX], path[PATH_MAX];
        batch->reports[--left] = i;
        taken = path_in_store(path, index->root, catalog_get_report(catalog, i, below_root).path,
                              error) &&
                ((batch->paths[left] = arena_copy(arena, path, strlen(path))) ||
                 error_out_of_memory(error));
    }
    index_unlock(index);
    return taken;
}

static bool list_has(const uint32_t *list, uint32_t number)
{
    while (*list && *list != number)
        list++;
    return *list != 0;
}

/* Symbols that one report has found, as from debuginfod, are there for all. */
static void share_found_symbols(struct index *index, uint32_t old_stack, uint32_t new_stack,
                                uint64_t started)
{
    struct catalog *catalog = &index->catalog;
    const uint32_t *still_missing =
        pool_list(&catalog->lists, catalog_stack(catalog, new_stack)->missing_modules);
    uint64_t last_analysis = started - 1;
    bool found = false;
    for (const uint32_t *number =
             pool_list(&catalog->lists, catalog_stack(catalog, old_stack)->missing_modules);
         *number; number++) {
        struct module *module = catalog_module(catalog, *number);
        if (!list_has(still_missing, *number) && module->uploaded_at == 0) {
            module->uploaded_at = last_analysis;
            found = true;
        }
    }
    if (found)
        index_check_upload_times(index);
}

static uint32_t add_stack(struct index *index, const json_t *stack, char hash[24],
                          struct faultline_error *error)
{
    char *json = json_dumps(stack, JSON_COMPACT);
    if (!json)
        return error_out_of_memory(error);
    text_print(hash, 24, "stack-%016" PRIx64, text_hash(TEXT_HASH_START, json, strlen(json)));
    uint32_t number = catalog_add_stack(&index->catalog, hash, stack);
    bool saved =
        catalog_check(&index->catalog, error) && cache_save_stack(&index->cache, hash, json, error);
    free(json);
    read_upload_times(index);
    return saved ? number : 0;
}

static bool record_summary(struct index *index, uint32_t report, struct report_row row,
                           const json_t *summary, struct faultline_error *error)
{
    struct catalog *catalog = &index->catalog;
    char hash[24];
    uint32_t old_stack = row.stack;
    int64_t arrived = row_number(summary, "arrived"), time = row_number(summary, "time");
    row.product = row_text(summary, "product");
    row.version = row_text(summary, "version");
    row.terms = row_text(summary, "terms");
    row.size = (uint64_t)row_number(summary, "size");
    row.time = time > 0 ? MIN(time, arrived) : arrived;
    row.state = ENTRY_ANALYZED;
    row.stack = add_stack(index, json_object_get(summary, "stack"), hash, error);
    if (!row.stack)
        return false;
    catalog_put_report(catalog, &row);
    wait_if_symbols_are_newer(catalog, report, clock_read(CLOCK_REALTIME));
    share_found_symbols(index, old_stack, row.stack, row.analyzed_at);
    return catalog_check(catalog, error) &&
           triage_note_report(&index->history, catalog, report, arrived, error) &&
           cache_save_report(&index->cache, &row, hash, index->inputs, error);
}

/* A failure is not saved, so the next start tries the report again. */
static bool record_failure(struct index *index, struct report_row row,
                           struct faultline_error *error)
{
    row.state = ENTRY_FAILED;
    catalog_put_report(&index->catalog, &row);
    return catalog_check(&index->catalog, error) &&
           cache_remove_report(&index->cache, row.id, error);
}

bool index_record(struct index *index, uint32_t report, const json_t *summary, uint64_t started,
                  struct faultline_error *error)
{
    char path[PATH_MAX];
    struct report_row row = catalog_get_report(index_lock(index), report, path);
    row.is_waiting = false;
    row.analyzed_at = started;
    bool recorded =
        row.state == ENTRY_ABSENT || (summary ? record_summary(index, report, row, summary, error)
                                              : record_failure(index, row, error));
    index_unlock(index);
    return recorded;
}

void index_set_inputs(struct index *index, int64_t inputs)
{
    struct catalog *catalog = index_lock(index);
    for (uint32_t i = 1; inputs != index->inputs && i < catalog->reports.count; i++)
        catalog_mark_waiting(catalog, i);
    index->inputs = inputs;
    index_unlock(index);
}

void index_note_symbols(struct index *index, const char *build_id)
{
    struct catalog *catalog = index_lock(index);
    bool is_in_use = pool_find(&catalog->modules, build_id) != POOL_ABSENT;
    uint32_t module = pool_add_string(&catalog->modules, build_id);
    catalog_module(catalog, module)->uploaded_at = clock_read(CLOCK_REALTIME);
    if (is_in_use)
        index_check_upload_times(index);
    index_unlock(index);
}

void index_retry(struct index *index)
{
    struct catalog *catalog = index_lock(index);
    bool *is_retried = calloc(catalog->modules.count, sizeof *is_retried);
    for (uint32_t i = catalog->reports.count - 1; is_retried && i > 0; i--) {
        const struct entry *entry = catalog_entry(catalog, i);
        if (entry->state == ENTRY_FAILED)
            catalog_mark_waiting(catalog, i);
        for (const uint32_t *module =
                 pool_list(&catalog->lists, catalog_stack(catalog, entry->stack)->missing_modules);
             *module; module++) {
            if (!is_retried[*module])
                catalog_mark_waiting(catalog, i);
            is_retried[*module] = true;
        }
    }
    free(is_retried);
    index_unlock(index);
}
