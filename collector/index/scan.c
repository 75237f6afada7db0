#include "collector/index/scan.h"

#include "base/clock.h"
#include "base/macros.h"
#include "collector/index/repeats.h"
#include "collector/index/upkeep.h"
#include "collector/paths.h"
#include "report/summary.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The lock is taken for one report at a time, so that pages and uploads go on during a scan. */
struct scan {
    struct index *index;
    struct store_scan stored;
    bool *is_on_disk; /* for each report that the index had at the start */
    uint32_t report_count;
    bool has_removed;
    struct faultline_error *error;
};

static const char *below_root(const struct scan *scan, const struct store_entry *entry)
{
    const char *path = entry->path + strlen(scan->index->root);
    return path + strspn(path, "/");
}

static bool is_printable(const char *path)
{
    char buffer[PATH_MAX];
    struct text printable = TEXT_IN(buffer);
    text_append_printable(&printable, path, strlen(path));
    return strcmp(buffer, path) == 0;
}

/* Returns whether the index has this file. */
static bool mark_file(struct scan *scan, const struct store_entry *entry)
{
    char path[PATH_MAX];
    const struct catalog *catalog = index_lock(scan->index);
    uint32_t report = catalog_find_report(catalog, entry->id);
    bool is_known = report && strcmp(catalog_get_report(catalog, report, path).path,
                                     below_root(scan, entry)) == 0;
    index_unlock(scan->index);
    if (is_known && report < scan->report_count)
        scan->is_on_disk[report] = true;
    return is_known;
}

/* The report may have been uploaded since the folder was read. */
static bool remove_if_gone(struct scan *scan, uint32_t report)
{
    char relative[PATH_MAX], path[PATH_MAX];
    const struct catalog *catalog = index_lock(scan->index);
    struct report_row row = catalog_get_report(catalog, report, relative);
    bool is_gone = row.state != ENTRY_ABSENT &&
                   path_in_store(path, scan->index->root, relative, NULL) &&
                   access(path, F_OK) != 0 && errno == ENOENT;
    catalog_group(catalog, catalog_stack(catalog, row.stack)->group)->has_lost_report |= is_gone;
    bool done = !is_gone || index_remove_locked(scan->index, report, scan->error);
    index_unlock(scan->index);
    scan->has_removed |= is_gone;
    return done;
}

/* Nothing is known about another tool's dump until it is analyzed. */
static bool add_file(struct scan *scan, const struct store_entry *entry)
{
    struct report_row row = {entry->id, below_root(scan, entry), "", ""};
    int fd = is_printable(row.path) ? open(entry->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (fd < 0)
        return true;
    struct stat status;
    struct report_summary summary;
    bool exists = fstat(fd, &status) == 0, is_ours = report_summary_read(fd, &summary);
    close(fd);
    if (!exists)
        return true;
    row.size = store_report_size(entry->path);
    row.time = status.st_mtime;
    if (is_ours) {
        row.product = summary.product;
        row.version = summary.version;
        row.time = MIN(row.time, (int64_t)(summary.time / SECOND));
    }
    return index_add(scan->index, row, scan->error);
}

static bool compare(struct scan *scan)
{
    size_t unknown = 0;
    for (size_t i = 0; i < scan->stored.count; i++)
        if (!mark_file(scan, &scan->stored.entries[i]))
            scan->stored.entries[unknown++] = scan->stored.entries[i];
    for (uint32_t report = 1; report < scan->report_count; report++)
        if (!scan->is_on_disk[report] && !remove_if_gone(scan, report))
            return false;
    for (size_t i = 0; i < unknown; i++)
        if (!add_file(scan, &scan->stored.entries[i]))
            return false;
    struct index *index = scan->index;
    if (scan->has_removed && !repeats_forget_emptied(index, scan->error))
        return false;
    index->is_scanned = index->is_scanned || history_forget_absent(&index->history, &index->catalog,
                                                                   &scan->has_removed, scan->error);
    return index->is_scanned;
}

bool index_scan(struct index *index, bool purge, struct faultline_error *error)
{
    struct scan scan = {index, .report_count = index_lock(index)->reports.count, .error = error};
    index_unlock(index);
    scan.is_on_disk = calloc(scan.report_count, sizeof *scan.is_on_disk);
    bool scanned = scan.is_on_disk ? store_scan(index->root, &scan.stored, error) && compare(&scan)
                                   : error_out_of_memory(error);
    store_scan_release(&scan.stored);
    free(scan.is_on_disk);
    return scanned && (!(purge || scan.has_removed) || upkeep_purge(index, error));
}
