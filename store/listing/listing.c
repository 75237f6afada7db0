#include "store/listing/listing.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/sort.h"
#include "store/load.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ITEMS_IN_TASK = 256 };

/* O_NOATIME saves a disk write for each file, but only the file's owner may use it. */
static int open_for_reading(const char *path)
{
    int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, fd = open(path, flags | O_NOATIME);
    return fd < 0 && errno == EPERM ? open(path, flags) : fd;
}

size_t listing_read_companion(const struct store_entry *entry, enum store_companion companion,
                              char *bytes, size_t capacity)
{
    char path[PATH_MAX];
    if (!(entry->companions & 1U << companion) ||
        !store_companion_path(path, entry->path, companion))
        return 0;
    int fd = open_for_reading(path);
    if (fd < 0)
        return 0;
    ssize_t size = pread(fd, bytes, capacity, 0);
    close(fd);
    return (size_t)MAX(size, 0);
}

static bool read_resolved_headline(struct arena *arena, struct listing_item *item)
{
    char start[HEADLINE_LINE_LIMIT];
    size_t size = listing_read_companion(item->entry, COMPANION_RESOLVED, start, sizeof start);
    return size > 0 && headline_parse(arena, start, size, &item->headline);
}

static bool summarize_whole(const char *path, struct report_summary *summary)
{
    struct report *report = store_load_report(path, NULL);
    if (report)
        report_summarize(report, summary);
    report_free(report);
    return report != NULL;
}

/* One instruction can fail in several ways, so the key adds what the diagnosis depends on. */
static uint64_t make_duplicate_key(const struct report_summary *summary)
{
    const struct report_signal *signal = &summary->signal;
    if (summary->repeat_key == 0)
        return 0;
    uint64_t facts[] = {summary->kind, (uint64_t)signal->number, (uint64_t)signal->code,
                        signal->access, signal->address < 64 * KIB};
    return text_hash(text_hash(summary->repeat_key, facts, sizeof facts), summary->product,
                     strlen(summary->product));
}

static void read_summary(struct arena *arena, struct listing_item *item)
{
    struct report_summary summary;
    struct stat status;
    const char *path = item->entry->path;
    int fd = open_for_reading(path);
    bool readable =
        fd >= 0 && (report_summary_read(fd, &summary) || summarize_whole(path, &summary));
    if (fd >= 0)
        close(fd);
    if (!readable)
        summary = (struct report_summary){0};
    if (summary.time == 0 && stat(path, &status) == 0)
        summary.time = (uint64_t)status.st_mtime * SECOND;
    item->headline = headline_from_summary(arena, &summary);
    item->duplicate_key = make_duplicate_key(&summary);
    if (!readable)
        item->headline.cause = item->headline.signature = "unreadable";
}

/* Work on every item of a listing, which is spread over several CPUs. */
struct item_job {
    struct listing *listing;
    void (*visit)(const struct item_job *job, struct arena *arena, size_t index);
    listing_formatter *format; /* these two are for format_item() */
    const char **texts;
};

static void read_item(const struct item_job *job, struct arena *arena, size_t index)
{
    struct listing_item *item = &job->listing->items[index];
    item->entry = &job->listing->scan.entries[index];
    if (!read_resolved_headline(arena, item))
        read_summary(arena, item);
}

static void format_item(const struct item_job *job, struct arena *arena, size_t index)
{
    job->texts[index] = job->format(arena, &job->listing->items[index]);
}

static void run_task(void *context, size_t task, size_t worker)
{
    const struct item_job *job = context;
    struct listing *listing = job->listing;
    /* A copy, so that workers do not write to each other's cache lines. */
    struct arena arena = listing->worker_arenas[worker];
    arena.supplier = &arena_heap;
    for (size_t i = task * ITEMS_IN_TASK; i < MIN(listing->count, (task + 1) * ITEMS_IN_TASK); i++)
        job->visit(job, &arena, i);
    listing->worker_arenas[worker] = arena;
}

/* Fails if memory ran out. */
static bool run_job(struct item_job job)
{
    parallel_run(run_task, &job, (job.listing->count + ITEMS_IN_TASK - 1) / ITEMS_IN_TASK);
    for (size_t i = 0; i < COUNT(job.listing->worker_arenas); i++) {
        if (job.listing->worker_arenas[i].exhausted)
            return false;
    }
    return true;
}

const char **listing_format_items(struct listing *listing, listing_formatter *format)
{
    const char **texts = ARENA_ARRAY(&listing->scan.arena, const char *, listing->count + 1);
    return texts && run_job((struct item_job){listing, format_item, format, texts}) ? texts : NULL;
}

static int compare_newest_first(const void *a, const void *b)
{
    const struct listing_item *first = a, *second = b;
    int order = SORT_ORDER(second->headline.time, first->headline.time);
    return order ? order : strcmp(first->entry->id, second->entry->id);
}

bool listing_open(struct listing *listing, const char *root, struct faultline_error *error)
{
    *listing = (struct listing){.root = root};
    if (!store_scan(root, &listing->scan, error))
        return false;
    listing->count = listing->scan.count;
    listing->items = ARENA_ARRAY(&listing->scan.arena, struct listing_item, listing->count + 1);
    if (!listing->items || !run_job((struct item_job){listing, read_item}))
        return error_out_of_memory(error);
    qsort(listing->items, listing->count, sizeof *listing->items, compare_newest_first);
    return true;
}

void listing_close(struct listing *listing)
{
    for (size_t i = 0; i < COUNT(listing->worker_arenas); i++)
        arena_release(&listing->worker_arenas[i]);
    store_scan_release(&listing->scan);
}
