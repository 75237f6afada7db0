/* Completing a listing with what only an analysis can tell. */
#ifndef FAULTLINE_ANALYSIS_LISTING_H
#define FAULTLINE_ANALYSIS_LISTING_H

#include "store/listing/listing.h"

/* Gives a cause and a signature to reports that have no resolved frames yet, newest first, with
 * at most `limit` analyses. Duplicates of a crash share one. Reports that were grouped under other
 * rules, or by an earlier release, are all grouped again. Fails if the store's rules have an error.
 */
bool listing_analyze(struct listing *listing, size_t limit, struct faultline_error *error);

/* Drops the items that do not match, after analyzing them if the filter needs that. */
bool listing_select(struct listing *listing, const struct listing_filter *filter,
                    struct faultline_error *error);

#endif
