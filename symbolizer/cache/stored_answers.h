/* The answers to look-ups, as the cache holds them: for some addresses, or in an index for all. */
#ifndef FAULTLINE_SYMBOLIZER_CACHE_STORED_ANSWERS_H
#define FAULTLINE_SYMBOLIZER_CACHE_STORED_ANSWERS_H

#include "symbolizer/cache/cache.h"
#include "symbolizer/symbols.h"

/* The layout of a cache entry: this, then the spans in order, the frames and the strings. */
struct stored_counts {
    uint32_t spans, frames, string_bytes, unused;
};

/* The offsets up to the next span's, which all have one answer. */
struct stored_span {
    uint64_t start;
    uint32_t innermost;     /* a frame's number, 0 if it has none, or STORED_UNKNOWN */
    uint32_t into_function; /* how far the start lies past the function's, or STORED_UNKNOWN */
};
#define STORED_UNKNOWN UINT32_MAX

/* Frames are numbered from 1, and answers share their outer ones. */
struct stored_frame {
    uint32_t function, short_name, file; /* positions among the strings, from 1; 0 for none */
    uint32_t line, column;
    uint32_t host; /* the lower number of the frame that it is inlined into, or 0 */
};

/* A zeroed one is empty. */
struct stored_answers {
    struct cache_entry entry; /* only the parts that are read get checked */
    struct stored_counts counts;
    const struct stored_span *spans;
    const struct stored_frame *frames;
    const char *strings;
};

/* Makes sense of stored->entry. Fails, with no answers, unless its sizes add up. */
bool stored_answers_open(struct stored_answers *stored);

/* Answers a query with frames in the arena and strings in the entry. */
bool stored_answers_find(const struct stored_answers *stored, struct arena *arena,
                         struct symbols_query *query);

#endif
