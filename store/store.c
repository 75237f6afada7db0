#include "store/store.h"

#include "base/clock.h"
#include "base/sort.h"
#include "report/summary.h"
#include "store/quota.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *store_state_name(enum store_state state)
{
    static const char *const names[] = {"pending", "sent", "rejected"};
    return names[state];
}

bool store_scan(const char *directory, struct store_scan *scan, struct faultline_error *error)
{
    *scan = (struct store_scan){.arena.supplier = &arena_heap};
    struct report_strings folders = {0};
    if (!store_check_root(directory, error) ||
        !store_scan_folder(STORE_FOLDER_BY_PATH(directory), scan, &folders, error))
        return false;
    scan->dropped = quota_dropped(directory);
    for (size_t i = 0; i < folders.count; i++) {
        /* In a shared store, other users' folders are closed to us. */
        if (access(folders.items[i], R_OK | X_OK) != 0)
            continue;
        if (!store_scan_folder(STORE_FOLDER_BY_PATH(folders.items[i]), scan, &folders, error))
            return false;
        scan->dropped += quota_dropped(folders.items[i]);
    }
    return true;
}

static uint64_t time_of(const struct store_entry *entry)
{
    struct report_summary summary = {0};
    struct stat status;
    int fd = open(entry->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return 0;
    if (!report_summary_read(fd, &summary) && fstat(fd, &status) == 0)
        summary.time = clock_nanoseconds(status.st_mtim);
    close(fd);
    return summary.time;
}

static const struct store_entry *find_latest(const struct store_scan *scan,
                                             struct faultline_error *error)
{
    const struct store_entry *latest = NULL;
    uint64_t latest_time = 0;
    for (size_t i = 0; i < scan->count; i++) {
        uint64_t time = time_of(&scan->entries[i]);
        if (time >= latest_time) {
            latest = &scan->entries[i];
            latest_time = time;
        }
    }
    if (!latest)
        error_set(error, FAULTLINE_ERROR_NOT_FOUND, "there are no reports in the store");
    return latest;
}

/* Servers show ids with hyphens, and pasting brings spaces. */
static const char *skip_separators(const char *id)
{
    while (*id == '-' || isspace((unsigned char)*id))
        id++;
    return id;
}

/* Returns what remains of the id after the prefix, or NULL if it does not begin so. */
static const char *after_prefix(const char *id, const char *prefix)
{
    while (*(prefix = skip_separators(prefix))) {
        id = skip_separators(id);
        if (tolower((unsigned char)*id++) != tolower((unsigned char)*prefix++))
            return NULL;
    }
    return id;
}

static int compare_ids(const char *a, const char *b)
{
    for (;; a++, b++) {
        a = skip_separators(a);
        b = skip_separators(b);
        int order = tolower((unsigned char)*a) - tolower((unsigned char)*b);
        if (order != 0 || !*a)
            return order;
    }
}

static int compare_entries(const void *a, const void *b)
{
    return compare_ids(((const struct store_entry *)a)->id, ((const struct store_entry *)b)->id);
}

/* The ids that begin with a prefix follow each other from the index that this returns. */
static size_t find_first(struct store_scan *scan, const char *prefix)
{
    if (!scan->is_sorted && scan->count > 1)
        qsort(scan->entries, scan->count, sizeof *scan->entries, compare_entries);
    scan->is_sorted = true;
    return sort_search(scan->entries, scan->count, sizeof *scan->entries,
                       &(struct store_entry){prefix}, compare_entries);
}

const struct store_entry *store_find_path(struct store_scan *scan, const char *path)
{
    char id[NAME_MAX + 1];
    const char *name = text_base_name(path);
    text_print(id, sizeof id, "%.*s", (int)store_id_length(name), name);
    for (size_t i = find_first(scan, id);
         i < scan->count && compare_ids(scan->entries[i].id, id) == 0; i++)
        if (strcmp(scan->entries[i].path, path) == 0)
            return &scan->entries[i];
    return NULL;
}

const struct store_entry *store_find(struct store_scan *scan, const char *wanted,
                                     struct faultline_error *error)
{
    size_t first = find_first(scan, wanted);
    const char *rest = after_prefix("latest", wanted);
    if (rest && !*rest)
        return find_latest(scan, error);
    size_t matches = 0;
    for (size_t i = first; *skip_separators(wanted) && i < scan->count; i++, matches++) {
        rest = after_prefix(scan->entries[i].id, wanted);
        if (!rest)
            break;
        if (!*rest)
            return &scan->entries[i];
    }
    if (matches == 0)
        error_set(error, FAULTLINE_ERROR_NOT_FOUND, "no report or file is named '%s'", wanted);
    else if (matches > 1)
        error_set(error, FAULTLINE_ERROR_ARGUMENT,
                  "%zu reports begin with '%s'; give more of the id", matches, wanted);
    return matches == 1 ? &scan->entries[first] : NULL;
}

uint64_t store_report_size(const char *dump_path)
{
    struct stat status;
    uint64_t size = stat(dump_path, &status) == 0 ? (uint64_t)status.st_size : 0;
    for (enum store_companion companion = 0; companion < COMPANION_COUNT; companion++) {
        char path[PATH_MAX];
        if (store_companion_path(path, dump_path, companion) && stat(path, &status) == 0)
            size += (uint64_t)status.st_size;
    }
    return size;
}
