/* A cache entry whose checksum is right can still hold anything. */
#include "symbolizer/symbols/stored_answers.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

enum { ANSWERS_TRIED = 64 };

static void encode_again(const struct symbols_query *answer)
{
    size_t size;
    uint8_t *bytes = stored_answers_encode(answer, 1, &size);
    struct stored_answers stored;
    if (bytes && (!stored_answers_open(&stored, (struct file_view){bytes, size}) ||
                  stored.counts.frames != answer->frame_count))
        abort();
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {.supplier = &arena_heap};
    struct stored_answers stored;
    const uint8_t *aligned = (const uint8_t *)arena_copy(&arena, data, size);
    if (aligned && stored_answers_open(&stored, (struct file_view){aligned, size})) {
        for (size_t i = 0; i < stored.counts.answers && i < ANSWERS_TRIED; i++) {
            struct symbols_query query = {.offset = stored.answers[i].offset};
            if (stored_answers_find(&stored, &arena, &query))
                encode_again(&query);
        }
    }
    arena_release(&arena);
    return 0;
}
