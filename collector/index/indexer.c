#include "collector/index/indexer.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"
#include "collector/index/scan.h"
#include "collector/log.h"

#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

/* Looking for changes takes at most one part in SCAN_PAUSE_FACTOR of the time. */
enum { SCAN_PAUSE_FACTOR = 50 };
#define SCAN_MIN_PAUSE SECOND

/* A sum, so that the order of a folder's entries does not matter. */
static uint64_t fingerprint_files(const char *const *paths)
{
    FTS *walk = paths && paths[0] ? fts_open((char *const *)paths, FTS_LOGICAL, NULL) : NULL;
    if (!walk)
        return 0;
    uint64_t sum = 0;
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info != FTS_F)
            continue;
        const struct stat *status = entry->fts_statp;
        int64_t facts[] = {status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec};
        sum += text_hash(text_hash(TEXT_HASH_START, facts, sizeof facts), entry->fts_name,
                         entry->fts_namelen);
    }
    fts_close(walk);
    return sum;
}

static bool notice_symbols(struct indexer *indexer, struct faultline_error *error)
{
    const struct collector_options *options = indexer->analyzer->options;
    char symbols[64];
    text_print(symbols, sizeof symbols, FAULTLINE_VERSION " %d %" PRIx64, options->debuginfod,
               fingerprint_files(options->symbol_paths));
    return index_note_symbols(indexer->index, symbols, error);
}

/* Reports for one run of the analyzer. */
struct job {
    const char **ids, **paths;
    size_t count;
};

/* Records the analyzer's lines, one for each report, up to the first that is missing. */
static bool record_summaries(struct index *index, const struct job *job, struct file_view output,
                             size_t *recorded, struct faultline_error *error)
{
    for (size_t at = 0; at < output.size && *recorded < job->count; ++*recorded) {
        json_error_t parsed;
        json_t *summary = json_loadb((const char *)output.bytes + at, output.size - at,
                                     JSON_DISABLE_EOF_CHECK, &parsed);
        struct index_summary fields = {row_text(summary, "product"), row_text(summary, "version"),
                                       row_text(summary, "title"), row_text(summary, "signature"),
                                       row_number(summary, "time")};
        bool is_whole = fields.title != NULL;
        bool updated = is_whole && index_update(index, job->ids[*recorded], &fields, error);
        json_decref(summary);
        if (!updated)
            return !is_whole;
        at += (size_t)parsed.position;
    }
    return true;
}

static bool record_failure(struct index *index, const char *id, const char *cause,
                           struct faultline_error *error)
{
    static const struct index_summary failed = {.title = "Could not be symbolized"};
    error_set(error, FAULTLINE_ERROR_FORMAT, "report %s: %s", id, cause);
    log_error(error);
    return index_update(index, id, &failed, error);
}

/* One process takes several reports. The one on which it fails is tried again alone, since the
 * others may have used up its memory. */
static bool analyze_batch(struct indexer *indexer, const struct job *job,
                          struct faultline_error *error)
{
    struct index *index = indexer->index;
    struct faultline_error cause = {.message = "the symbolizer gave no answer"};
    int fd;
    if (analyzer_run(indexer->analyzer, "summary", job->paths, job->count, &fd, &cause) ==
        ANALYZER_NOT_RUN) {
        *error = cause;
        return false;
    }
    struct file_view output;
    size_t done = 0;
    bool recorded = file_map_descriptor(fd, "the symbolizer's output", &output, error) &&
                    record_summaries(index, job, output, &done, error);
    file_unmap(&output);
    close(fd);
    if (!recorded || done == job->count)
        return recorded;
    if (done == 0)
        return record_failure(index, job->ids[0], cause.message, error);
    return analyze_batch(indexer, &(struct job){job->ids + done, job->paths + done, 1}, error);
}

static bool analyze_rows(struct indexer *indexer, const json_t *rows, struct faultline_error *error)
{
    const char *ids[INDEX_WAITING_LIMIT], *paths[INDEX_WAITING_LIMIT];
    struct job job = {ids, paths, json_array_size(rows)};
    struct arena arena = {.supplier = &arena_heap};
    bool ready = true;
    for (size_t i = 0; ready && i < job.count; i++) {
        const json_t *row = json_array_get(rows, i);
        char path[PATH_MAX];
        ids[i] = row_text(row, "id");
        ready = index_path(indexer->index->root, path, row_text(row, "path"), error) &&
                ((paths[i] = arena_copy(&arena, path, strlen(path))) || error_out_of_memory(error));
    }
    bool analyzed = ready && analyze_batch(indexer, &job, error);
    arena_release(&arena);
    return analyzed;
}

/* Sleeps until `deadline` or an upload. Returns false if the collector is stopping. */
static bool wait_for_work(struct indexer *indexer, uint64_t deadline)
{
    struct pollfd watched[] = {{indexer->analyzer->stop_fd, POLLIN}, {indexer->wake_fd, POLLIN}};
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    struct timespec left = clock_timespec(deadline - MIN(deadline, now));
    ppoll(watched, COUNT(watched), &left, NULL);
    eventfd_read(indexer->wake_fd, &(eventfd_t){0});
    return !watched[0].revents;
}

/* Returns whether there may be more to do at once. */
static bool analyze_waiting(struct indexer *indexer)
{
    struct faultline_error error;
    json_t *rows = index_list_waiting(indexer->index, &error);
    bool idle = rows && json_array_size(rows) == 0;
    bool progressed = rows && !idle && analyze_rows(indexer, rows, &error);
    json_decref(rows);
    if (!idle && !progressed && wait_for_work(indexer, 0))
        log_error(&error);
    return progressed;
}

/* Returns when to look again. */
static uint64_t look_for_changes(struct indexer *indexer)
{
    struct faultline_error error;
    uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (!index_scan(indexer->index, &error) || !notice_symbols(indexer, &error))
        log_error(&error);
    uint64_t spent = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    return clock_read(CLOCK_MONOTONIC) + MAX(SCAN_MIN_PAUSE, spent * SCAN_PAUSE_FACTOR);
}

static void *run(void *context)
{
    struct indexer *indexer = context;
    uint64_t next_look = clock_read(CLOCK_MONOTONIC) + SCAN_MIN_PAUSE;
    for (bool is_busy = true; wait_for_work(indexer, is_busy ? 0 : next_look);) {
        if (clock_read(CLOCK_MONOTONIC) >= next_look)
            next_look = look_for_changes(indexer);
        is_busy = analyze_waiting(indexer);
        struct faultline_error error;
        if (!index_commit(indexer->index, &error)) {
            log_error(&error);
            is_busy = false;
        }
    }
    return NULL;
}

bool indexer_start(struct indexer *indexer, struct faultline_error *error)
{
    if (!notice_symbols(indexer, error) || !index_commit(indexer->index, error))
        return false;
    indexer->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (indexer->wake_fd >= 0) {
        errno = pthread_create(&indexer->thread, NULL, run, indexer);
        if (errno == 0)
            return true;
        close(indexer->wake_fd);
    }
    return error_from_errno(error, "cannot start the indexer");
}

void indexer_wake(struct indexer *indexer)
{
    eventfd_write(indexer->wake_fd, 1);
}

void indexer_join(struct indexer *indexer)
{
    pthread_join(indexer->thread, NULL);
    close(indexer->wake_fd);
}
