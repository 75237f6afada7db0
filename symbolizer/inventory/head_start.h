/* Listing a store takes one CPU. This has another start on the reports meanwhile. */
#ifndef FAULTLINE_SYMBOLIZER_INVENTORY_HEAD_START_H
#define FAULTLINE_SYMBOLIZER_INVENTORY_HEAD_START_H

#include "symbolizer/inventory/inventory.h"

/* Fills in the inventory's listing, and an item for each entry. Some of the first may have been
 * given to `visit`, with an entry that claims to have every companion. */
bool head_start_list(struct inventory *inventory, const char *root,
                     void (*visit)(struct arena *, struct inventory_item *),
                     struct faultline_error *error);

#endif
