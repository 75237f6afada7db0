/* The ELF files below the paths that the user gave, by build id and by name. */
#ifndef FAULTLINE_SYMBOLIZER_FIND_CATALOG_H
#define FAULTLINE_SYMBOLIZER_FIND_CATALOG_H

#include "base/arena.h"
#include "symbolizer/elf/build_id.h"

struct catalog_entry {
    const char *path;
    const char *name;     /* the last part of the path */
    const char *build_id; /* in hex; NULL until a search needs it */
};

struct catalog {
    struct arena *arena;
    struct catalog_entry *entries; /* in the order of their names */
    size_t count;
};

/* Lists the files, following links but entering no folder twice. Opens none of them. */
void catalog_list(struct catalog *catalog, const char *const *paths, size_t path_count);

/* These return the path of the next match, or NULL. Start with *cursor at 0. */
const char *catalog_next_named(const struct catalog *catalog, const char *name, size_t *cursor);
const char *catalog_next_with_id(struct catalog *catalog, const struct build_id *id,
                                 size_t *cursor);

#endif
