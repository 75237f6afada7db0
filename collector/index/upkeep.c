#include "collector/index/upkeep.h"

#include "base/macros.h"
#include "collector/index/cache.h"
#include "collector/index/repeats.h"

enum { COMPACT_MINIMUM = 10000 }; /* removed reports */

static bool run_alone(struct index *index, bool (*work)(struct index *, struct faultline_error *),
                      struct faultline_error *error)
{
    if (!repeats_save(index, error))
        return false;
    pthread_rwlock_wrlock(&index->upkeep_lock);
    bool done = work(index, error);
    pthread_rwlock_unlock(&index->upkeep_lock);
    return repeats_save(index, done ? error : NULL) && done;
}

static bool purge(struct index *index, struct faultline_error *error)
{
    return database_purge(&index->history.database, error) &&
           cache_remove_unused_stacks(&index->cache, error) && database_purge(&index->cache, error);
}

bool upkeep_purge(struct index *index, struct faultline_error *error)
{
    return run_alone(index, purge, error);
}

/* Adds what the databases lack: the latest drops, and the reports that are not analyzed. */
static void catch_up(const struct index *index, struct catalog *fresh)
{
    const struct catalog *old = &index->catalog;
    for (size_t i = 0; i < json_array_size(index->unsaved_drops); i++)
        repeats_apply(fresh, json_array_get(index->unsaved_drops, i));
    for (uint32_t i = 1; i < old->reports.count; i++) {
        enum entry_state state = catalog_entry(old, i)->state;
        char path[PATH_MAX];
        if (state == ENTRY_NEW || state == ENTRY_FAILED) {
            struct report_row row = catalog_get_report(old, i, path);
            catalog_put_report(fresh, &row);
        }
    }
}

/* Leaves the catalog that is no longer needed in `fresh`. */
static bool swap_in(struct index *index, struct catalog *fresh, struct faultline_error *error)
{
    struct catalog old = *index_lock(index);
    catch_up(index, fresh);
    bool is_whole = catalog_check(fresh, error);
    if (is_whole) {
        index->catalog = *fresh;
        *fresh = old;
        index->checked_modules = 0;
        index_check_upload_times(index);
    }
    index_unlock(index);
    return is_whole;
}

static bool reload(struct index *index, struct faultline_error *error)
{
    struct catalog fresh = {0};
    bool done = cache_remove_unused_stacks(&index->cache, error) &&
                index_load(index, &fresh, error) && swap_in(index, &fresh, error);
    catalog_free(&fresh);
    return done;
}

bool upkeep_compact(struct index *index, struct faultline_error *error)
{
    const struct catalog *catalog = index_lock(index);
    uint32_t removed = catalog->reports.count - catalog->stored_count;
    bool is_due = removed >= MAX(COMPACT_MINIMUM, catalog->stored_count);
    index_unlock(index);
    return !is_due || run_alone(index, reload, error);
}
