/* What has been looked up in a module, in this session or an earlier one. */
#ifndef FAULTLINE_SYMBOLIZER_CACHE_ANSWERS_H
#define FAULTLINE_SYMBOLIZER_CACHE_ANSWERS_H

#include "symbolizer/cache/answer_writer.h"

/* Start one as {.arena = arena}. */
struct answers {
    struct arena *arena;
    struct stored_answers stored;
    struct table fresh; /* of struct symbols_query, by offset */
};

/* The answer to a query, which may be the query itself. *is_new means that there was none, and that
 * the caller is to fill in the blank one returned. NULL if memory ran out. */
struct symbols_query *answers_get(struct answers *answers, struct symbols_query *query,
                                  bool *is_new);

/* Gives the writer the new answers, and as many old ones as its limit leaves room for. */
void answers_write(struct answers *answers, struct answer_writer *writer);
void answers_release(struct answers *answers);

#endif
