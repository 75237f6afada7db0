/* Listing a store takes one CPU. This has another start on the reports meanwhile. */
#ifndef FAULTLINE_RENDER_LISTING_HEAD_START_H
#define FAULTLINE_RENDER_LISTING_HEAD_START_H

#include "render/listing/listing.h"

/* Fills in the listing's listing, and an item for each entry. Some of the first may have been
 * given to `visit`, with an entry that claims to have every companion. */
bool head_start_list(struct listing *listing, const char *root,
                     void (*visit)(struct arena *, struct listing_item *),
                     struct faultline_error *error);

#endif
