#include "uploader/queue/selection.h"

#include "base/clock.h"
#include "base/sort.h"

#include <sys/stat.h>

static int64_t modified_at(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (int64_t)clock_nanoseconds(status.st_mtim) : 0;
}

static int64_t rank_of(const struct store_entry *entry)
{
    char path[PATH_MAX];
    if (entry->companions & 1 << COMPANION_RETRY &&
        store_companion_path(path, entry->path, COMPANION_RETRY))
        return modified_at(path);
    return ~modified_at(entry->path);
}

static int compare_ranks(const void *a, const void *b)
{
    return SORT_ORDER(((const struct selected *)a)->rank, ((const struct selected *)b)->rank);
}

static bool add(struct selection *selection, const struct store_entry *entry,
                struct faultline_error *error)
{
    struct selected *item =
        ARENA_APPEND(&selection->scan.arena, selection->items, selection->count);
    if (!item)
        return error_out_of_memory(error);
    *item = (struct selected){entry, rank_of(entry)};
    return true;
}

static bool add_named(struct selection *selection, const char *const *names,
                      struct faultline_error *error)
{
    struct store_scan *scan = &selection->scan;
    bool *taken = ARENA_ARRAY(&scan->arena, bool, scan->count + 1);
    if (!taken)
        return error_out_of_memory(error);
    for (; *names; names++) {
        const struct store_entry *entry = store_find(scan, *names, error);
        if (!entry)
            return false;
        if (entry->state != STORE_SENT && !taken[entry - scan->entries] &&
            !add(selection, entry, error))
            return false;
        taken[entry - scan->entries] = true;
    }
    return true;
}

static bool add_unsent(struct selection *selection, bool rejected_too,
                       struct faultline_error *error)
{
    for (size_t i = 0; i < selection->scan.count; i++) {
        const struct store_entry *entry = &selection->scan.entries[i];
        bool wanted =
            entry->state == STORE_PENDING || (entry->state == STORE_REJECTED && rejected_too);
        if (wanted && !add(selection, entry, error))
            return false;
    }
    return true;
}

bool selection_make(struct selection *selection, const struct session *session,
                    struct faultline_error *error)
{
    const struct faultline_upload_options *options = &session->options;
    char program[STORE_PROGRAM_SIZE], folder[2 * PATH_MAX];
    if (options->product)
        store_program_name(program, options->product, NULL);
    const char *below = options->product ? program : options->folder;
    text_print(folder, sizeof folder, "%s%s%s", session->root, below ? "/" : "",
               below ? below : "");
    *selection = (struct selection){0};
    if (!store_scan(folder, &selection->scan, error) ||
        !(options->reports
              ? add_named(selection, options->reports, error)
              : add_unsent(selection, session_has(session, FAULTLINE_UPLOAD_RETRY_REJECTED),
                           error)))
        return false;
    sort_in_place(selection->items, selection->count, sizeof *selection->items, compare_ranks);
    return true;
}
