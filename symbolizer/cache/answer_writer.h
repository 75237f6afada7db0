/* Laying out answers as stored_answers.h describes, with each frame and string kept once. */
#ifndef FAULTLINE_SYMBOLIZER_CACHE_ANSWER_WRITER_H
#define FAULTLINE_SYMBOLIZER_CACHE_ANSWER_WRITER_H

#include "symbolizer/buffer.h"
#include "symbolizer/cache/stored_answers.h"
#include "symbolizer/table.h"

/* Start one zeroed. */
struct answer_writer {
    struct stored_counts counts;
    struct buffer spans, frames, strings;
    struct table strings_by_text, strings_by_address, frames_by_fields;
    bool has_failed; /* memory ran out, or the cache would not take so much */
};

/* These are called in order of offset. Each holds from its offset up to the next one's. */
void answer_writer_add(struct answer_writer *writer, const struct symbols_query *answer);
void answer_writer_add_unknown(struct answer_writer *writer, uint64_t offset);

/* Call it before the strings of the answers so far are freed. */
void answer_writer_let_go(struct answer_writer *writer);

/* The entry, in pieces that last as long as the writer. Fails if the writer has. */
enum { ANSWER_WRITER_PARTS = 4 };
bool answer_writer_finish(struct answer_writer *writer,
                          struct file_view parts[ANSWER_WRITER_PARTS]);
void answer_writer_release(struct answer_writer *writer);

#endif
