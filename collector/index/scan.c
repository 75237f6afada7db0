#include "collector/index/scan.h"

#include "base/clock.h"
#include "report/summary.h"
#include "store/store.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct scan {
    struct index *index;
    struct store_scan stored; /* in the order of ids, like the index's rows */
    size_t next;
    struct faultline_error *error;
};

static uint64_t companions_size(const struct store_entry *entry)
{
    uint64_t size = 0;
    for (enum store_companion companion = 0; companion < COMPANION_COUNT; companion++) {
        char path[PATH_MAX];
        struct stat status;
        if ((entry->companions & 1U << companion) &&
            store_companion_path(path, entry->path, companion) && stat(path, &status) == 0)
            size += (uint64_t)status.st_size;
    }
    return size;
}

static bool is_printable(const char *path)
{
    char buffer[PATH_MAX];
    struct text printable = TEXT_IN(buffer);
    text_append_printable(&printable, path, strlen(path));
    return strcmp(buffer, path) == 0;
}

/* Of another tool's dump nothing is known until its analysis. */
static bool add_entry(struct scan *scan, const struct store_entry *entry)
{
    const char *below_root = entry->path + strlen(scan->index->root);
    below_root += strspn(below_root, "/");
    int fd = is_printable(below_root) ? open(entry->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (fd < 0)
        return true;
    struct stat status;
    struct report_summary summary;
    struct index_summary known = {0};
    bool exists = fstat(fd, &status) == 0;
    if (report_summary_read(fd, &summary))
        known = (struct index_summary){summary.product, summary.version,
                                       .time = (int64_t)(summary.time / SECOND)};
    close(fd);
    if (!exists)
        return true;
    struct index_file file = {entry->id, below_root,
                              (uint64_t)status.st_size + companions_size(entry), status.st_mtime};
    return index_add(scan->index, &file, &known, scan->error);
}

/* NULL is after all ids. */
static bool add_entries_before(struct scan *scan, const char *id)
{
    for (; scan->next < scan->stored.count; scan->next++) {
        const struct store_entry *entry = &scan->stored.entries[scan->next];
        if (id && strcmp(entry->id, id) >= 0)
            break;
        if (!add_entry(scan, entry))
            return false;
    }
    return true;
}

static bool check_row(struct scan *scan, const json_t *row)
{
    const char *id = row_text(row, "id");
    char path[PATH_MAX];
    if (!add_entries_before(scan, id) ||
        !index_path(scan->index->root, path, row_text(row, "path"), scan->error))
        return false;
    if (scan->next < scan->stored.count &&
        strcmp(scan->stored.entries[scan->next].path, path) == 0) {
        scan->next++;
        return true;
    }
    /* It may have been uploaded since the listing was made. */
    return access(path, F_OK) == 0 || index_remove(scan->index, id, scan->error);
}

static bool check_rows(struct scan *scan)
{
    char last_id[NAME_MAX + 1] = "";
    for (;;) {
        json_t *rows = index_list_after(scan->index, last_id, scan->error);
        size_t count = json_array_size(rows);
        bool checked = rows != NULL;
        for (size_t i = 0; checked && i < count; i++)
            checked = check_row(scan, json_array_get(rows, i));
        if (count > 0)
            text_print(last_id, sizeof last_id, "%s",
                       row_text(json_array_get(rows, count - 1), "id"));
        json_decref(rows);
        if (!checked || count == 0)
            return checked;
    }
}

static int compare_ids(const void *a, const void *b)
{
    return strcmp(((const struct store_entry *)a)->id, ((const struct store_entry *)b)->id);
}

bool index_scan(struct index *index, struct faultline_error *error)
{
    struct scan scan = {index, .error = error};
    bool scanned = store_scan(index->root, &scan.stored, error);
    if (scanned && scan.stored.count > 0)
        qsort(scan.stored.entries, scan.stored.count, sizeof *scan.stored.entries, compare_ids);
    scanned = scanned && check_rows(&scan) && add_entries_before(&scan, NULL);
    store_scan_release(&scan.stored);
    return scanned;
}
