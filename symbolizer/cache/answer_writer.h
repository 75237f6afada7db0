/* Laying out answers as stored_answers.h describes, with each frame and string kept once. */
#ifndef FAULTLINE_SYMBOLIZER_CACHE_ANSWER_WRITER_H
#define FAULTLINE_SYMBOLIZER_CACHE_ANSWER_WRITER_H

#include "symbolizer/buffer.h"
#include "symbolizer/cache/stored_answers.h"
#include "symbolizer/table.h"

enum { ANSWER_WRITER_RECENT = 256 };

/* Start one zeroed. */
struct answer_writer {
    struct stored_counts counts;
    struct buffer spans, frames, strings;
    struct buffer runs; /* of spans that follow each other without a gap */
    struct table strings_by_text, strings_by_address, frames_by_fields;
    /* Neighbouring answers share most of their frames, which this finds without the tables. */
    struct recent_frame {
        struct symbols_frame frame;
        uint32_t caller, call_line, number;
    } recent[ANSWER_WRITER_RECENT];
    bool out_of_memory;
};

/* Answers may come in any order, but must not overlap. Their strings must outlast the writer. */
void answer_writer_add(struct answer_writer *writer, const struct symbols_query *answer);

/* The contents of the file, in parts that last as long as the writer. */
enum { ANSWER_WRITER_PARTS = 4 };
bool answer_writer_finish(struct answer_writer *writer, struct file_view parts[ANSWER_WRITER_PARTS],
                          struct faultline_error *error);
void answer_writer_release(struct answer_writer *writer);

#endif
