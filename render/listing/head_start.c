#include "render/listing/head_start.h"

#include <pthread.h>

enum { ENTRIES_IN_BATCH = 256 };
enum { TASK_LIST, TASK_VISIT, TASK_COUNT }; /* with one CPU they run in this order */

struct head_start {
    struct listing *listing;
    const char *root;
    void (*visit)(struct arena *, struct listing_item *);
    struct faultline_error *error;
    bool succeeded;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    const struct store_entry *found; /* an array that the listing outgrows stays in its arena */
    size_t found_count;
    bool is_over;

    struct listing_item *visited;
    size_t visited_count;
};

static void publish(struct head_start *start, bool is_over)
{
    pthread_mutex_lock(&start->lock);
    start->found = start->listing->listing.entries;
    start->found_count = start->listing->listing.count;
    start->is_over = is_over;
    pthread_cond_signal(&start->changed);
    pthread_mutex_unlock(&start->lock);
}

static void note_entry(void *context)
{
    struct head_start *start = context;
    if (start->listing->listing.count % ENTRIES_IN_BATCH == 0)
        publish(start, false);
}

/* Returns NULL once the listing is complete. */
static const struct store_entry *await_entry(struct head_start *start, size_t index)
{
    pthread_mutex_lock(&start->lock);
    while (!start->is_over && index >= start->found_count)
        pthread_cond_wait(&start->changed, &start->lock);
    const struct store_entry *entry = start->is_over ? NULL : &start->found[index];
    pthread_mutex_unlock(&start->lock);
    return entry;
}

/* The listing still writes an entry's other members. */
static void visit_early(struct head_start *start, struct arena *arena)
{
    for (const struct store_entry *found; (found = await_entry(start, start->visited_count));) {
        struct store_entry entry = {found->id, found->path, .companions = ~0U};
        struct listing_item *item = ARENA_APPEND(arena, start->visited, start->visited_count);
        if (!item)
            return;
        item->entry = &entry;
        start->visit(arena, item);
    }
}

static void run_task(void *context, size_t task, size_t worker)
{
    struct head_start *start = context;
    if (task == TASK_VISIT) {
        struct arena *arena = &start->listing->worker_arenas[worker];
        arena->supplier = &arena_heap;
        visit_early(start, arena);
        return;
    }
    start->succeeded = store_list_watched(start->root, &start->listing->listing,
                                          (struct store_watcher){note_entry, start}, start->error);
    publish(start, true);
}

bool head_start_list(struct listing *listing, const char *root,
                     void (*visit)(struct arena *, struct listing_item *),
                     struct faultline_error *error)
{
    struct head_start start = {listing,
                               root,
                               visit,
                               error,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .changed = PTHREAD_COND_INITIALIZER};
    parallel_run(run_task, &start, TASK_COUNT);
    listing->listing.watcher = (struct store_watcher){0};
    if (!start.succeeded)
        return false;
    struct store_listing *stored = &listing->listing;
    listing->items = ARENA_ARRAY(&stored->arena, struct listing_item, stored->count + 1);
    if (!listing->items)
        return error_out_of_memory(error);
    listing->count = stored->count;
    for (size_t i = 0; i < stored->count; i++) {
        if (i < start.visited_count)
            listing->items[i] = start.visited[i];
        listing->items[i].entry = &stored->entries[i];
    }
    return true;
}
