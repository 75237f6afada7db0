#include "collector/index/indexer.h"

#include "analysis/grouping/rules.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/parallel.h"
#include "base/text.h"
#include "collector/index/repeats.h"
#include "collector/index/scan.h"
#include "collector/index/upkeep.h"
#include "collector/log.h"
#include "collector/paths.h"

#include <errno.h>
#include <fts.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

/* Scanning the store takes at most one part in SCAN_PAUSE_FACTOR of the time. */
enum { SCAN_PAUSE_FACTOR = 50 };
#define SCAN_MIN_PAUSE SECOND
#define REQUEST_POLL_INTERVAL (200 * MILLISECOND)
#define COMMIT_INTERVAL (200 * MILLISECOND)

/* A backlog is shared among a few analyzers, each with enough reports to repay its start. */
enum { SHARE_LIMIT = 4, SHARE_SIZE = 128 };

/* With debuginfod, what was missing may be there later. The pause doubles from first to last. */
#define RETRY_FIRST_PAUSE (15 * SECOND)
#define RETRY_LAST_PAUSE (3600 * SECOND)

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

/* A bad line is logged once, not at every scan. */
static uint64_t fingerprint_rules(const char *root)
{
    static uint64_t logged;
    struct arena arena = {.supplier = &arena_heap};
    struct grouping_rules rules;
    struct faultline_error error = {0};
    bool are_valid = grouping_rules_load(&rules, &arena, root, &error);
    uint64_t problem = text_hash(TEXT_HASH_START, error.message, strlen(error.message));
    if (!are_valid && problem != logged)
        log_error(&error);
    logged = problem;
    arena_release(&arena);
    return rules.stamp;
}

int64_t indexer_inputs(const struct collector_options *options)
{
    uint64_t parts[] = {fingerprint_rules(options->root), options->debuginfod,
                        fingerprint_files(options->symbol_paths)};
    uint64_t hash = text_hash(TEXT_HASH_START, FAULTLINE_VERSION, strlen(FAULTLINE_VERSION));
    return (int64_t)text_hash(hash, parts, sizeof parts);
}

/* The part of a batch that one analyzer works through. */
struct share {
    struct indexer *indexer;
    const struct batch *batch;
    size_t next, end;
    struct faultline_error error;
};

/* Records the analyzer's lines, one for each report from the next on, until one is missing. */
static bool record_summaries(struct share *share, struct file_view output)
{
    const struct batch *batch = share->batch;
    for (size_t at = 0; at < output.size && share->next < share->end; share->next++) {
        json_error_t parsed;
        json_t *summary = json_loadb((const char *)output.bytes + at, output.size - at,
                                     JSON_DISABLE_EOF_CHECK, &parsed);
        if (!summary)
            break;
        bool recorded = index_record(share->indexer->index, batch->reports[share->next], summary,
                                     batch->started, &share->error);
        json_decref(summary);
        if (!recorded)
            return false;
        at += (size_t)parsed.position;
    }
    return true;
}

/* Analyzes reports from the next on in one process, and moves past them. A report counts as failed
 * only if it was the first, since those before it may have used up the process's memory. */
static bool analyze_some(struct share *share)
{
    const struct batch *batch = share->batch;
    struct faultline_error cause = {.message = "the symbolizer gave no answer"};
    size_t first = share->next;
    int fd;
    if (analyzer_run(share->indexer->analyzer, "summary", batch->paths + first, share->end - first,
                     &fd, &cause) == ANALYZER_NOT_RUN) {
        share->error = cause;
        return false;
    }
    struct file_view output;
    bool recorded = file_map_descriptor(fd, "the symbolizer's output", &output, &share->error) &&
                    record_summaries(share, output);
    file_unmap(&output);
    close(fd);
    if (!recorded || share->next > first)
        return recorded;
    log_line("cannot symbolize %s: %s", text_base_name(batch->paths[first]), cause.message);
    return index_record(share->indexer->index, batch->reports[share->next++], NULL, batch->started,
                        &share->error);
}

static void analyze_share(void *shares, size_t number, size_t worker)
{
    (void)worker;
    struct share *share = (struct share *)shares + number;
    while (share->next < share->end && analyze_some(share))
        continue;
}

static bool analyze_batch(struct indexer *indexer, const struct batch *batch,
                          struct faultline_error *error)
{
    struct share shares[SHARE_LIMIT];
    size_t count = MIN((batch->count + SHARE_SIZE - 1) / SHARE_SIZE, SHARE_LIMIT);
    for (size_t i = 0; i < count; i++)
        shares[i] = (struct share){indexer, batch, batch->count * i / count,
                                   batch->count * (i + 1) / count};
    parallel_run(analyze_share, shares, count);
    for (size_t i = 0; i < count; i++) {
        if (shares[i].error.status != FAULTLINE_OK) {
            *error = shares[i].error;
            return false;
        }
    }
    return true;
}

/* Sleeps until an upload, for at most `timeout`. Returns false if the collector is stopping. */
static bool wait_for_work(struct indexer *indexer, uint64_t timeout)
{
    struct pollfd watched[] = {{indexer->analyzer->stop_fd, POLLIN}, {indexer->wake_fd, POLLIN}};
    struct timespec left = clock_timespec(timeout);
    ppoll(watched, COUNT(watched), &left, NULL);
    eventfd_read(indexer->wake_fd, &(eventfd_t){0});
    return !watched[0].revents;
}

/* Returns whether there may be more to do at once. */
static bool analyze_waiting(struct indexer *indexer)
{
    struct faultline_error error;
    struct arena arena = {.supplier = &arena_heap};
    struct batch batch;
    bool done = index_take_batch(indexer->index, &batch, &arena, &error) &&
                analyze_batch(indexer, &batch, &error);
    arena_release(&arena);
    if (!done && wait_for_work(indexer, 0)) {
        log_error(&error);
        poll(&(struct pollfd){indexer->analyzer->stop_fd, POLLIN}, 1, 1000);
    }
    return done && batch.count > 0;
}

/* A request is taken by reading it, and answered by removing it. One that was written again in
 * between stays, for another scan. */
static bool read_scan_request(const char *path, struct timespec *written)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    *written = status.st_mtim;
    return true;
}

/* Scans if it is time to, or if another process has asked. Returns the time of the next scan. */
static uint64_t scan_if_due(struct indexer *indexer, uint64_t due)
{
    struct faultline_error error;
    struct index *index = indexer->index;
    char path[PATH_MAX];
    struct timespec before, after;
    bool is_requested = path_in_store(path, index->root, PATH_SCAN_REQUEST, NULL) &&
                        read_scan_request(path, &before);
    if (!is_requested && clock_read(CLOCK_MONOTONIC) < due)
        return due;
    uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (!index_scan(index, is_requested, &error) || !upkeep_compact(index, &error))
        log_error(&error);
    else if (is_requested && read_scan_request(path, &after) &&
             clock_nanoseconds(before) == clock_nanoseconds(after))
        unlink(path);
    index_set_inputs(index, indexer_inputs(indexer->analyzer->options));
    uint64_t spent = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    return clock_read(CLOCK_MONOTONIC) + MAX(SCAN_MIN_PAUSE, spent * SCAN_PAUSE_FACTOR);
}

static void *run(void *context)
{
    struct indexer *indexer = context;
    uint64_t next_scan = clock_read(CLOCK_MONOTONIC) + SCAN_MIN_PAUSE, next_commit = 0;
    uint64_t next_retry = 0, retry_pause = RETRY_FIRST_PAUSE;
    for (bool is_busy = true; wait_for_work(indexer, is_busy ? 0 : REQUEST_POLL_INTERVAL);) {
        struct faultline_error error;
        uint64_t now = clock_read(CLOCK_MONOTONIC);
        if (indexer->analyzer->options->debuginfod && now >= next_retry) {
            index_retry(indexer->index);
            next_retry = now + retry_pause;
            retry_pause = MIN(2 * retry_pause, RETRY_LAST_PAUSE);
        }
        next_scan = scan_if_due(indexer, next_scan);
        is_busy = analyze_waiting(indexer);
        repeats_log(indexer->index, false);
        if (now >= next_commit) {
            next_commit = now + COMMIT_INTERVAL;
            if (!index_commit(indexer->index, &error))
                log_error(&error);
        }
    }
    return NULL;
}

bool indexer_start(struct indexer *indexer, struct faultline_error *error)
{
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
