#include "render/listing/listing.h"

#include "analysis/resolved.h"
#include "base/clock.h"
#include "base/sort.h"
#include "render/listing/head_start.h"
#include "store/load.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ITEMS_IN_TASK = 256 };

/* A new access time would be a write to the disk for each file. Only its owner may decline one. */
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

static bool read_kept_headline(struct arena *arena, struct listing_item *item)
{
    char start[RESOLVED_HEADLINE_LIMIT];
    size_t size = listing_read_companion(item->entry, COMPANION_RESOLVED, start, sizeof start);
    return size > 0 && resolved_read_headline(arena, start, size, &item->headline);
}

static bool summarize_whole(const char *path, struct report_summary *summary)
{
    struct report *report = store_load_report(path, NULL);
    if (report)
        report_summarize(report, summary);
    report_free(report);
    return report != NULL;
}

/* One place can fail in several ways, which the diagnosis tells apart by these. */
static uint64_t find_likeness(const struct report_summary *summary)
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
    item->likeness = find_likeness(&summary);
    if (!readable)
        item->headline.cause = item->headline.signature = "unreadable";
}

static void read_headline(struct arena *arena, struct listing_item *item)
{
    bool has_been_read = item->headline.kind != NULL;
    if (!has_been_read && !read_kept_headline(arena, item))
        read_summary(arena, item);
}

struct tour {
    struct listing *listing;
    void (*visit)(struct arena *, struct listing_item *);
};

static void visit_some(void *context, size_t task, size_t worker)
{
    const struct tour *tour = context;
    struct listing *listing = tour->listing;
    struct arena arena = listing->worker_arenas[worker]; /* off the other workers' cache lines */
    arena.supplier = &arena_heap;
    for (size_t i = task * ITEMS_IN_TASK; i < MIN(listing->count, (task + 1) * ITEMS_IN_TASK); i++)
        tour->visit(&arena, &listing->items[i]);
    listing->worker_arenas[worker] = arena;
}

bool listing_visit(struct listing *listing, void (*visit)(struct arena *, struct listing_item *))
{
    parallel_run(visit_some, &(struct tour){listing, visit},
                 (listing->count + ITEMS_IN_TASK - 1) / ITEMS_IN_TASK);
    for (size_t i = 0; i < COUNT(listing->worker_arenas); i++) {
        if (listing->worker_arenas[i].exhausted)
            return false;
    }
    return true;
}

static int compare_newest_first(const void *a, const void *b)
{
    const struct listing_item *first = a, *second = b;
    int order = SORT_ORDER(second->headline.time, first->headline.time);
    return order ? order : strcmp(first->entry->id, second->entry->id);
}

bool listing_open(struct listing *listing, const char *root, struct faultline_error *error)
{
    *listing = (struct listing){0};
    if (!head_start_list(listing, root, read_headline, error))
        return false;
    if (!listing_visit(listing, read_headline))
        return error_out_of_memory(error);
    qsort(listing->items, listing->count, sizeof *listing->items, compare_newest_first);
    return true;
}

void listing_close(struct listing *listing)
{
    for (size_t i = 0; i < COUNT(listing->worker_arenas); i++)
        arena_release(&listing->worker_arenas[i]);
    store_listing_release(&listing->listing);
}
