#include "render/listing/listing.h"

#include "base/sort.h"
#include "store/load.h"

#include <search.h>

static void copy_findings(struct headline *to, const struct headline *from)
{
    to->cause = from->cause;
    to->top_frame = from->top_frame;
    to->signature = from->signature;
}

static void analyze_item(struct arena *arena, struct listing_item *item)
{
    struct analysis_options options = {.crashed_thread_first = true};
    struct report *report = store_load_report(item->entry->path, NULL);
    struct analysis *analysis = report ? analysis_create(report, &options, NULL) : NULL;
    if (analysis) {
        struct headline headline = headline_from_analysis(arena, analysis);
        copy_findings(&item->headline, &headline);
        analysis_keep(analysis, NULL); /* with no dump_path, this saves the symbol cache alone */
    } else {
        item->headline.cause = item->headline.signature = "unreadable";
    }
    analysis_free(analysis);
    report_free(report);
}

static int compare_likeness(const void *a, const void *b)
{
    return SORT_ORDER(((const struct listing_item *)a)->likeness,
                      ((const struct listing_item *)b)->likeness);
}

static void keep_item(void *item)
{
    (void)item;
}

bool listing_analyze(struct listing *listing, size_t limit, struct faultline_error *error)
{
    struct arena *arena = &listing->listing.arena;
    void *analyzed = NULL;
    for (struct listing_item *item = listing->items; item < listing->items + listing->count;
         item++) {
        if (item->headline.cause[0])
            continue;
        struct listing_item **twin = tfind(item, &analyzed, compare_likeness);
        if (twin) {
            copy_findings(&item->headline, &(*twin)->headline);
        } else if (limit > 0) {
            limit--;
            analyze_item(arena, item);
            /* If this fails, its twins are analyzed too. */
            if (item->likeness != 0)
                tsearch(item, &analyzed, compare_likeness);
        }
    }
    tdestroy(analyzed, keep_item);
    return !arena->exhausted || error_out_of_memory(error);
}
