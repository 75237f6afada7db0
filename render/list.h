/* A listing as a table for people, and as the JSON that docs/json.md describes. */
#ifndef FAULTLINE_RENDER_LIST_H
#define FAULTLINE_RENDER_LIST_H

#include "render/printer.h"
#include "store/listing/listing.h"

/* Failures are recorded in the printer. */
void render_list_table(struct listing *listing, struct printer *printer);
void render_list_json(struct listing *listing, struct printer *printer);
void render_groups_table(struct listing *listing, const struct listing_group *groups, size_t count,
                         struct printer *printer);
void render_call_paths(struct listing *listing, const struct listing_group *groups, size_t count,
                       struct printer *printer);
void render_groups_json(const struct listing_group *groups, size_t count, struct printer *printer);

#endif
