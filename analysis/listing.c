#include "analysis/listing.h"

#include "analysis/grouping/rules.h"
#include "analysis/headline.h"
#include "base/sort.h"
#include "store/load.h"

#include <search.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void copy_analysis(struct headline *to, const struct headline *from)
{
    to->cause = from->cause;
    to->top_frame = from->top_frame;
    to->signature = from->signature;
    to->call_path = from->call_path;
    to->fingerprint = from->fingerprint;
    to->rules_stamp = from->rules_stamp;
}

/* A file that root wrote in a service's store would be unreadable to the service. */
static bool is_users_own(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == geteuid();
}

/* A report that is grouped again has its resolved frames updated, so that it is done only once. */
static void analyze_item(struct listing *listing, struct listing_item *item)
{
    const char *path = item->entry->path;
    bool has_frames = item->headline.cause[0], saves = has_frames && is_users_own(path);
    struct analysis_options options = {.dump_path = has_frames ? path : NULL,
                                       .store = listing->root,
                                       .crashed_thread_first = !saves};
    struct report *report = store_load_report(path, NULL);
    struct analysis *analysis = report ? analysis_create(report, &options, NULL) : NULL;
    if (analysis) {
        struct headline headline = headline_from_analysis(&listing->scan.arena, analysis);
        copy_analysis(&item->headline, &headline);
        if (!saves)
            analysis->options.dump_path = NULL; /* which leaves the symbol cache to be saved */
        analysis_save(analysis, NULL);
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
    struct grouping_rules rules;
    if (!grouping_rules_load(&rules, arena, listing->root, error))
        return false;
    void *analyzed = NULL;
    for (struct listing_item *item = listing->items; item < listing->items + listing->count;
         item++) {
        if (item->headline.cause[0]) {
            if (item->headline.rules_stamp != rules.stamp &&
                strcmp(item->headline.cause, "unreadable") != 0)
                analyze_item(listing, item);
            continue;
        }
        struct listing_item **duplicate = tfind(item, &analyzed, compare_duplicate_keys);
        if (duplicate) {
            copy_analysis(&item->headline, &(*duplicate)->headline);
        } else if (limit > 0) {
            limit--;
            analyze_item(listing, item);
            /* If this fails, its duplicates are analyzed too. One stack may rethrow many bugs. */
            if (item->duplicate_key != 0 && strcmp(item->headline.cause, "uncaught-exception") != 0)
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
    listing_filter_by_annotations(listing, filter);
    if (!filter->cause && !filter->frame && !filter->signature)
        return true;
    if (!listing_analyze(listing, SIZE_MAX, error))
        return false;
    listing_filter_by_analysis(listing, filter);
    return true;
}
