/* A cache entry whose checksums are right can still hold anything. */
#include "base/macros.h"
#include "symbolizer/cache/answer_writer.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

enum { ANSWERS_TRIED = 64 };

static void write_and_read_back(const struct symbols_query *answer, struct arena *arena)
{
    struct answer_writer writer = {0};
    struct file_view parts[ANSWER_WRITER_PARTS];
    struct buffer joined = {0};
    answer_writer_add(&writer, answer);
    bool written = answer_writer_finish(&writer, parts, NULL);
    for (size_t i = 0; i < COUNT(parts); i++)
        written = written &&
                  (parts[i].size == 0 || buffer_append(&joined, parts[i].bytes, parts[i].size));
    struct stored_answers stored = {{.contents = buffer_view(&joined)}};
    struct symbols_query again = {.offset = answer->offset};
    if (written &&
        (!stored_answers_parse(&stored) || !stored_answers_find(&stored, arena, &again) ||
         again.frame_count != answer->frame_count))
        abort();
    buffer_release(&joined);
    answer_writer_release(&writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {.supplier = &arena_heap};
    const uint8_t *aligned = (const uint8_t *)arena_copy(&arena, data, size);
    struct stored_answers stored = {{.contents = {aligned, size}}};
    if (aligned && stored_answers_parse(&stored)) {
        for (size_t i = 0; i < stored.counts.spans && i < ANSWERS_TRIED; i++) {
            struct symbols_query query = {.offset = stored.spans[i].start};
            if (stored_answers_find(&stored, &arena, &query))
                write_and_read_back(&query, &arena);
        }
    }
    arena_release(&arena);
    return 0;
}
