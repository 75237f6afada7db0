#include "collector/index/repeats.h"

#include "base/clock.h"
#include "base/macros.h"
#include "collector/index/cache.h"
#include "collector/log.h"
#include "collector/paths.h"
#include "store/folder.h"

#include <inttypes.h>
#include <stdlib.h>

#define LOG_INTERVAL (60 * SECOND)
enum { DROP_LIMIT = 512 }; /* at a time, since it holds the index's lock */

struct bucket_state {
    uint32_t first, newest; /* reports */
    uint32_t repeats;       /* that may be dropped */
};

struct selection {
    const struct catalog *catalog;
    struct bucket_state *buckets;
    uint32_t inbox; /* the text of the folder with received reports */
    bool takes_unnamed;
};

static void find_ends(struct selection *selection)
{
    const struct catalog *catalog = selection->catalog;
    for (uint32_t i = 1; i < catalog->reports.count; i++) {
        const struct entry *entry = catalog_entry(catalog, i);
        struct bucket_state *bucket = &selection->buckets[entry->bucket];
        if (!bucket->first || entry->time < catalog_entry(catalog, bucket->first)->time)
            bucket->first = i;
        if (entry->time >= catalog_entry(catalog, bucket->newest)->time)
            bucket->newest = i;
    }
}

static bool may_drop(const struct selection *selection, uint32_t report)
{
    const struct entry *entry = catalog_entry(selection->catalog, report);
    const struct bucket_state *bucket = &selection->buckets[entry->bucket];
    return entry->state == ENTRY_ANALYZED && !entry->is_waiting &&
           entry->folder == selection->inbox && report != bucket->first &&
           report != bucket->newest &&
           (selection->takes_unnamed || catalog_stack(selection->catalog, entry->stack)->is_named);
}

/* Returns the most that any bucket has. */
static uint32_t count_repeats(struct selection *selection)
{
    uint32_t most = 0;
    for (uint32_t i = 1; i < selection->catalog->reports.count; i++) {
        struct bucket_state *bucket =
            &selection->buckets[catalog_entry(selection->catalog, i)->bucket];
        bucket->repeats += may_drop(selection, i);
        most = MAX(most, bucket->repeats);
    }
    return most;
}

void repeats_apply(struct catalog *catalog, const json_t *drop)
{
    uint32_t report = catalog_find_report(catalog, row_text(drop, "id"));
    if (report == 0)
        return;
    const struct entry *entry = catalog_entry(catalog, report);
    if (row_number(drop, "count"))
        catalog_add_dropped(catalog, entry->bucket, entry->time, 1);
    catalog_remove_report(catalog, report);
}

/* A report that another program has just removed leaves no count. */
static bool drop(struct index *index, uint32_t report, struct dropped_repeats *dropped,
                 struct faultline_error *error)
{
    struct catalog *catalog = &index->catalog;
    char below_root[PATH_MAX], path[PATH_MAX];
    struct faultline_error cause;
    struct report_row row = catalog_get_report(catalog, report, below_root);
    if (!path_in_store(path, index->root, below_root, error))
        return false;
    bool removed = store_remove(path, &cause);
    if (!removed && cause.status != FAULTLINE_ERROR_NOT_FOUND) {
        *error = cause;
        return false;
    }
    json_t *record = json_pack(
        "{s:s, s:s, s:s, s:s, s:I, s:i}", "id", row.id, "signature",
        pool_string(&catalog->groups, catalog_stack(catalog, row.stack)->group), "product",
        row.product, "version", row.version, "time", (json_int_t)row.time, "count", removed);
    if (json_array_append_new(index->unsaved_drops, record) != 0)
        return error_out_of_memory(error);
    repeats_apply(catalog, record);
    index->drops.count += removed;
    dropped->count++;
    dropped->size += row.size;
    return true;
}

static bool drop_selected(struct index *index, struct selection *selection, uint64_t size,
                          struct dropped_repeats *dropped, struct faultline_error *error)
{
    const struct catalog *catalog = &index->catalog;
    find_ends(selection);
    uint32_t most = count_repeats(selection);
    if (most == 0) {
        selection->takes_unnamed = true;
        most = count_repeats(selection);
    }
    for (uint32_t i = 1;
         i < catalog->reports.count && dropped->size < size && dropped->count < DROP_LIMIT; i++) {
        struct bucket_state *bucket = &selection->buckets[catalog_entry(catalog, i)->bucket];
        if (bucket->repeats <= most / 2 || !may_drop(selection, i))
            continue;
        bucket->repeats--;
        if (!drop(index, i, dropped, error))
            return false;
    }
    return true;
}

bool repeats_drop(struct index *index, uint64_t size, struct dropped_repeats *dropped,
                  struct faultline_error *error)
{
    const struct catalog *catalog = index_lock(index);
    struct selection selection = {catalog,
                                  calloc(catalog->buckets.count, sizeof *selection.buckets),
                                  pool_find(&catalog->texts, PATH_INBOX "/")};
    *dropped = (struct dropped_repeats){.may_find_more = catalog->waiting_count > 0};
    bool done = selection.buckets ? drop_selected(index, &selection, size, dropped, error)
                                  : error_out_of_memory(error);
    index_unlock(index);
    free(selection.buckets);
    repeats_log(index, false);
    return repeats_save(index, done ? error : NULL) && done;
}

static bool save_drop(struct index *index, json_t *drop, struct faultline_error *error)
{
    const char *id = row_text(drop, "id");
    return (!row_number(drop, "count") || history_count_dropped(&index->history, drop, error)) &&
           history_set_member(&index->history, id, NULL, error) &&
           cache_remove_report(&index->cache, id, error);
}

bool repeats_save(struct index *index, struct faultline_error *error)
{
    if (pthread_rwlock_tryrdlock(&index->upkeep_lock) != 0)
        return true;
    bool saved = true;
    index_lock(index);
    for (size_t i = 0; saved && i < json_array_size(index->unsaved_drops); i++)
        saved = save_drop(index, json_array_get(index->unsaved_drops, i), error);
    json_array_clear(index->unsaved_drops);
    index_unlock(index);
    saved = saved && database_commit(&index->history.database, error);
    pthread_rwlock_unlock(&index->upkeep_lock);
    return saved;
}

/* Merged groups count as one, as they do in the pages. */
static bool forget_emptied(struct index *index, uint8_t *facts, struct faultline_error *error)
{
    enum { HAS_LOST = 1, HAS_REPORTS = 2 };
    const struct catalog *catalog = &index->catalog;
    for (uint32_t i = 1; i < catalog->groups.count; i++) {
        struct group *group = catalog_group(catalog, i);
        facts[catalog_resolve_group(catalog, i)] |=
            (group->has_lost_report ? HAS_LOST : 0) | (group->stored_count ? HAS_REPORTS : 0);
        group->has_lost_report = false;
    }
    struct entry *entries = catalog->dropped.records;
    for (uint32_t i = 1; i < catalog->dropped.count; i++) {
        uint32_t group = catalog_bucket(catalog, entries[i].bucket)->group;
        if (facts[catalog_resolve_group(catalog, group)] != HAS_LOST)
            continue;
        if (!history_forget_dropped(&index->history, pool_string(&catalog->groups, group), error))
            return false;
        entries[i] = (struct entry){0};
    }
    return true;
}

bool repeats_forget_emptied(struct index *index, struct faultline_error *error)
{
    uint8_t *facts = calloc(index_lock(index)->groups.count, sizeof *facts);
    bool done = facts ? forget_emptied(index, facts, error) : error_out_of_memory(error);
    index_unlock(index);
    free(facts);
    return done;
}

void repeats_log(struct index *index, bool is_last)
{
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    index_lock(index);
    uint64_t total = index->drops.count, count = total - index->drops.logged;
    bool is_due = count > 0 && (is_last || now >= index->drops.next_log_time);
    if (is_due) {
        index->drops.logged = total;
        index->drops.next_log_time = now + LOG_INTERVAL;
    }
    index_unlock(index);
    if (is_due)
        log_line("space is short: dropped %" PRIu64 " of the repeats of known crashes (%" PRIu64
                 " since the start), and kept their counts",
                 count, total);
}
