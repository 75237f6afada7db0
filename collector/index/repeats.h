/* Making room in a full store by dropping repeats of crashes that are known already. */
#ifndef FAULTLINE_COLLECTOR_INDEX_REPEATS_H
#define FAULTLINE_COLLECTOR_INDEX_REPEATS_H

#include "collector/index/index.h"

struct dropped_repeats {
    uint32_t count;
    uint64_t size;
    bool may_find_more; /* some reports wait for analysis, and may turn out to be repeats */
};

/* Drops up to a few hundred reports, and stops once `size` bytes are free. Only received, analyzed
 * reports go, never the first or the newest of a group in a version, and those that lack symbols go
 * last. The largest groups lose their oldest reports first. Their counts stay. */
bool repeats_drop(struct index *index, uint64_t size, struct dropped_repeats *dropped,
                  struct faultline_error *error);

/* Does to a catalog what one of index->unsaved_drops says. */
void repeats_apply(struct catalog *catalog, const json_t *drop);

/* Writes the unsaved drops to the databases, unless upkeep has them: that calls this at its end. */
bool repeats_save(struct index *index, struct faultline_error *error);

/* Forgets the counts of the groups that removals have left without a report. */
bool repeats_forget_emptied(struct index *index, struct faultline_error *error);

/* Logs the drops since the last line, if that is a minute old or the collector is stopping. */
void repeats_log(struct index *index, bool is_last);

#endif
