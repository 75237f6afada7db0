/* The answers to look-ups, as the cache holds them. */
#ifndef FAULTLINE_SYMBOLIZER_SYMBOLS_STORED_ANSWERS_H
#define FAULTLINE_SYMBOLIZER_SYMBOLS_STORED_ANSWERS_H

#include "base/file.h"
#include "symbolizer/symbols/symbols.h"

/* The layout of a cache entry: this, then the answers by offset, the frames and the strings. */
struct stored_counts {
    uint32_t answers, frames, string_bytes, unused;
};

struct stored_answer {
    uint64_t offset, function_start;
    uint32_t first_frame, frame_count;
};

struct stored_frame {
    uint32_t function, file; /* offsets among the strings; 0 for none */
    uint32_t line, column;
};

/* A checked view of such an entry. A zeroed one is empty. */
struct stored_answers {
    struct stored_counts counts;
    const struct stored_answer *answers;
    const struct stored_frame *frames;
    const char *strings;
};

/* `bytes` are aligned to 8. Fails, leaving the view empty, unless their sizes add up. */
bool stored_answers_open(struct stored_answers *stored, struct file_view bytes);

/* Answers a query with frames in the arena and strings in the entry. */
bool stored_answers_find(const struct stored_answers *stored, struct arena *arena,
                         struct symbols_query *query);

/* Lays out answers, which are in order of offset. Returns bytes to free(), or NULL. */
uint8_t *stored_answers_encode(const struct symbols_query *answers, size_t count, size_t *size);

#endif
