#include "collector/index/repeats.h"

#include "base/macros.h"
#include "collector/paths.h"
#include "store/folder.h"

#include <stdlib.h>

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

static bool drop(struct index *index, uint32_t report, struct dropped_repeats *dropped,
                 struct faultline_error *error)
{
    char below_root[PATH_MAX], path[PATH_MAX];
    struct faultline_error cause;
    uint64_t size = catalog_get_report(&index->catalog, report, below_root).size;
    if (!path_in_store(path, index->root, below_root, error))
        return false;
    bool removed = store_remove(path, &cause);
    if (!removed && cause.status != FAULTLINE_ERROR_NOT_FOUND) {
        *error = cause;
        return false;
    }
    dropped->count++;
    dropped->size += size;
    return (!removed || history_count_dropped(&index->history, &index->catalog, report, error)) &&
           index_remove_locked(index, report, error);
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
    return done && database_commit(&index->history.database, error);
}
