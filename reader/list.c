#include <faultline/reports.h>

#include "store/listing/listing.h"

#include <stdlib.h>

struct faultline_list {
    struct listing listing;
    struct faultline_entry *entries;
};

static bool fill_entries(struct faultline_list *list, struct faultline_error *error)
{
    struct listing *listing = &list->listing;
    list->entries = ARENA_ARRAY(&listing->scan.arena, struct faultline_entry, listing->count + 1);
    for (size_t i = 0; list->entries && i < listing->count; i++) {
        const struct store_entry *entry = listing->items[i].entry;
        const struct headline *headline = &listing->items[i].headline;
        list->entries[i] = (struct faultline_entry){
            entry->id,         entry->path,       store_state_name(entry->state),
            headline->product, headline->version, headline->time};
    }
    return list->entries || error_out_of_memory(error);
}

struct faultline_list *faultline_list_open(const char *directory, struct faultline_error *error)
{
    char root[PATH_MAX];
    if (!directory && !store_default_root(root, error))
        return NULL;
    struct faultline_list *list = calloc(1, sizeof *list);
    if (!list) {
        error_out_of_memory(error);
        return NULL;
    }
    if (listing_open(&list->listing, directory ? directory : root, error) &&
        fill_entries(list, error))
        return list;
    faultline_list_close(list);
    return NULL;
}

const struct faultline_entry *faultline_list_entry(const struct faultline_list *list, size_t index)
{
    return index < list->listing.count ? &list->entries[index] : NULL;
}

void faultline_list_close(struct faultline_list *list)
{
    if (list)
        listing_close(&list->listing);
    free(list);
}
