/* The user's cache of things that took long to work out: $XDG_CACHE_HOME/faultline.
 *
 * An entry's name holds a stamp of the files that it came from, so it is never out of date, only
 * unused. Entries are checksummed and replaced whole, so processes need no locks. */
#ifndef FAULTLINE_SYMBOLIZER_CACHE_CACHE_H
#define FAULTLINE_SYMBOLIZER_CACHE_CACHE_H

#include "base/file.h"
#include "base/macros.h"
#include "symbolizer/elf/build_id.h"

#include <stdatomic.h>

#define CACHE_SIZE_LIMIT (256 * MIB)
#define CACHE_ENTRY_SIZE_LIMIT (CACHE_SIZE_LIMIT / 2)
enum { CACHE_ENTRY_LIMIT = 1024 };

struct cache_key {
    const struct build_id *build_id;
    uint64_t stamp;
    const char *kind;
};

struct cache_entry {
    struct file_view file;
    struct file_view contents; /* aligned to 8 bytes */
    atomic_bool *is_checked;   /* for each block of them; NULL if they need no check */
};

/* Fails if the entry is absent, damaged or another user's. */
bool cache_read(const struct cache_key *key, struct cache_entry *entry);

/* The same for an entry of which little will be read: each part must pass cache_check() first. */
bool cache_open(const struct cache_key *key, struct cache_entry *entry);
bool cache_check(const struct cache_entry *entry, const void *part, size_t size);

/* Removes a damaged entry from the cache, and puts the right parts at the start of our view of it.
 * The rest must have been checked. Like cache_check(), any thread may call it. */
bool cache_mend(const struct cache_key *key, const struct cache_entry *entry,
                const struct file_view *parts, size_t part_count);

void cache_close(struct cache_entry *entry); /* accepts one that is zeroed or failed to open */

/* Stores the parts, joined. Fails if they are too large or the cache cannot be written. */
bool cache_write(const struct cache_key *key, const struct file_view *parts, size_t part_count);

/* For work of which one process at a time is enough. Returns a descriptor that holds the lock, or
 * -1 at once. */
int cache_lock(void);

/* Removes the entries that were used longest ago, until the cache is within its limits. */
void cache_trim(void);

#endif
