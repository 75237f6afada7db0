/* The user's cache of things that took long to work out: $XDG_CACHE_HOME/faultline.
 *
 * An entry's name holds a stamp of the files that it came from, so it is never out of date, only
 * unused. Entries are checksummed and replaced whole, so processes need no locks. */
#ifndef FAULTLINE_SYMBOLIZER_SYMBOLS_CACHE_H
#define FAULTLINE_SYMBOLIZER_SYMBOLS_CACHE_H

#include "base/file.h"
#include "symbolizer/symbols/build_id.h"

#define CACHE_SIZE_LIMIT (256 * MIB)
#define CACHE_ENTRY_SIZE_LIMIT (CACHE_SIZE_LIMIT / 4)
enum { CACHE_ENTRY_LIMIT = 1024 };

struct cache_key {
    const struct build_id *build_id;
    uint64_t stamp;
    const char *kind;
};

struct cache_entry {
    struct file_view file;     /* for file_unmap() */
    struct file_view contents; /* aligned to 8 bytes */
};

/* Fails if the entry is absent, damaged or another user's. */
bool cache_read(const struct cache_key *key, struct cache_entry *entry);

/* Stores the parts, joined, unless they are too large or the cache cannot be written. */
void cache_write(const struct cache_key *key, const struct file_view *parts, size_t part_count);

/* Removes the entries that were used longest ago, until the cache is within its limits. */
void cache_trim(void);

#endif
