/* The answers to look-ups, as a file holds them: for some offsets, or in an index for all. */
#ifndef FAULTLINE_SYMBOLIZER_CACHE_STORED_ANSWERS_H
#define FAULTLINE_SYMBOLIZER_CACHE_STORED_ANSWERS_H

#include "symbolizer/cache/checked_file.h"
#include "symbolizer/frame.h"

#define INDEX_SUFFIX ".index"

/* Offsets from here on are not stored. They are looked up in the DWARF each time. */
#define STORED_OFFSET_LIMIT UINT32_MAX

/* The contents of the file are this, then the spans in order, the frames and the strings. */
struct stored_counts {
    uint32_t spans, frames, string_bytes;
};

/* The offsets up to the next span's, which all have one answer. The last span is STORED_ABSENT. */
struct stored_span {
    uint32_t start;
    uint32_t frame; /* the number of the innermost, 0 if there is none, or STORED_ABSENT */
    uint32_t line;  /* in that frame */
};
#define STORED_ABSENT UINT32_MAX

/* Frames are numbered from 1. They hold no line of their own, so that many spans share each. In
 * an index, a function's name may still be mangled. */
struct stored_frame {
    uint32_t function, short_name, file; /* positions among the strings, from 1; 0 for none */
    uint32_t caller; /* the lower number of the frame that it is inlined into, or 0 */
    union {
        uint32_t call_line;      /* in that frame */
        uint32_t function_start; /* if there is none */
    };
    uint32_t near_line : 31, is_folded : 1;
};

/* A zeroed one is empty. */
struct stored_answers {
    struct checked_file file;
    struct stored_counts counts;
    const struct stored_span *spans;
    const struct stored_frame *frames;
    const char *strings;
    bool is_damaged; /* a part that was needed failed its checksum */
};

/* Takes a mapped file. Fails, and unmaps it, unless it has the stamp and its sizes add up. */
bool stored_answers_open(struct stored_answers *stored, struct file_view file, uint64_t stamp);
/* The same for contents that are in stored->file already. */
bool stored_answers_parse(struct stored_answers *stored);

/* Answers a query with frames in the arena and strings in the file. */
bool stored_answers_find(struct stored_answers *stored, struct arena *arena,
                         struct symbols_query *query);

#endif
