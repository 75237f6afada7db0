/* Which of a store's reports an upload is about, and in what order. */
#ifndef FAULTLINE_UPLOADER_QUEUE_SELECTION_H
#define FAULTLINE_UPLOADER_QUEUE_SELECTION_H

#include "uploader/queue/session.h"

struct selected {
    const struct store_entry *entry;
    int64_t rank;
};

struct selection {
    struct store_scan scan;
    struct selected *items;
    size_t count;
};

/* Untried reports come first, the newest leading; then those whose last try is longest ago, so that
 * none can block the rest. Release selection->scan even after a failure. */
bool selection_make(struct selection *selection, const struct session *session,
                    struct faultline_error *error);

#endif
