/* The user's cache: $XDG_CACHE_HOME/faultline.
 *
 * An entry's name holds a stamp of the files that it came from, so it is never out of date, only
 * unused. Entries are checked files and are replaced whole, so processes need no locks. */
#ifndef FAULTLINE_SYMBOLIZER_CACHE_FOLDER_H
#define FAULTLINE_SYMBOLIZER_CACHE_FOLDER_H

#include "base/file.h"
#include "symbolizer/elf/build_id.h"

struct cache_key {
    const struct build_id *build_id;
    uint64_t stamp;
    const char *suffix;
};

/* Fails if the entry is absent or another user's. */
bool cache_map(const struct cache_key *key, struct file_view *file);
bool cache_write(const struct cache_key *key, const struct file_view *parts, size_t part_count,
                 struct faultline_error *error);
void cache_remove(const struct cache_key *key);

/* Removes the entries that were used longest ago, until the cache is within its limits. */
void cache_trim(void);

#endif
