/* What has been looked up in a module, in this session or an earlier one. */
#ifndef FAULTLINE_SYMBOLIZER_CACHE_ANSWERS_H
#define FAULTLINE_SYMBOLIZER_CACHE_ANSWERS_H

#include "symbolizer/cache/stored_answers.h"
#include "symbolizer/table.h"

/* Start one as {.arena = arena}. */
struct answers {
    struct arena *arena;
    struct stored_answers stored;
    struct table fresh; /* of struct symbols_query, by offset */
};

/* Returns whether the cache has such answers. */
bool answers_load(struct answers *answers, const struct cache_key *key);

/* The answer for an offset. *is_new means that there was none, and that the caller is to fill in
 * the blank one returned. NULL if memory ran out. */
struct symbols_query *answers_get(struct answers *answers, uint64_t offset, bool *is_new);

/* Stores old and new answers together. Returns whether there were new ones. */
bool answers_save(struct answers *answers, const struct cache_key *key);
void answers_release(struct answers *answers);

#endif
