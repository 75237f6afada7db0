#include "analysis/listing.h"

#include "analysis/headline.h"
#include "base/sort.h"
#include "store/load.h"

#include <search.h>

static void copy_analysis(struct headline *to, const struct headline *from)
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
        copy_analysis(&item->headline, &headline);
        analysis_save(analysis, NULL); /* with no dump_path, this saves the symbol cache alone */
    } else {
        item->headline.cause = item->headline.signature = "unreadable";
    }
    analysis_free(analysis);
    report_free(report);
}

static int compare_duplicate_keys(const void *a, const void *b)
{
    return SORT_ORDER(((const struct listing_item *)a)->duplicate_key,
                      ((const struct listing_item *)b)->duplicate_key);
}

static void do_not_free(void *item)
{
    (void)item;
}

bool listing_analyze(struct listing *listing, size_t limit, struct faultline_error *error)
{
    struct arena *arena = &listing->scan.arena;
    void *analyzed = NULL;
    for (struct listing_item *item = listing->items; item < listing->items + listing->count;
         item++) {
        if (item->headline.cause[0])
            continue;
        struct listing_item **duplicate = tfind(item, &analyzed, compare_duplicate_keys);
        if (duplicate) {
            copy_analysis(&item->headline, &(*duplicate)->headline);
        } else if (limit > 0) {
            limit--;
            analyze_item(arena, item);
            /* If this fails, its duplicates are analyzed too. */
            if (item->duplicate_key != 0)
                tsearch(item, &analyzed, compare_duplicate_keys);
        }
    }
    tdestroy(analyzed, do_not_free);
    return !arena->exhausted || error_out_of_memory(error);
}

bool listing_select(struct listing *listing, const struct listing_filter *filter,
                    struct faultline_error *error)
{
    listing_filter_by_summary(listing, filter);
    if (!filter->cause && !filter->frame && !filter->signature)
        return true;
    if (!listing_analyze(listing, SIZE_MAX, error))
        return false;
    listing_filter_by_analysis(listing, filter);
    return true;
}
