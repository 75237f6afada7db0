#include "symbolizer/cache/index.h"

#include "symbolizer/cache/answer_writer.h"
#include "symbolizer/cache/boundaries.h"

#include <stdlib.h>
#include <time.h>

/* Line tables smaller than this are read in a few milliseconds. */
#define WORTHWHILE_SIZE (64 * KIB)
enum { CLAIM_SECONDS = 3600, BATCH_SIZE = 1 << 17 };

/* Until the index replaces it, its entry holds the time of the claim. */
static bool is_claimed(const struct cache_key *key)
{
    struct cache_entry entry;
    bool claimed = cache_open(key, &entry) && entry.contents.size == sizeof(uint64_t) &&
                   (uint64_t)time(NULL) - *(const uint64_t *)entry.contents.bytes < CLAIM_SECONDS;
    cache_close(&entry);
    return claimed;
}

/* Most builds are looked at once. One that is asked about new addresses will be asked again. */
bool index_is_wanted(const struct symbols_module *module)
{
    return module->answers.stored.counts.spans > 0 && module->answers.fresh.used > 0 &&
           module->info.own.bytes[SECTION_LINE].size >= WORTHWHILE_SIZE &&
           module_answers_are_lasting(module);
}

bool index_claim(struct symbols_module *module)
{
    struct cache_key key = module_cache_key(module, "index");
    uint64_t now = (uint64_t)time(NULL);
    return !is_claimed(&key) &&
           cache_write(&key, &(struct file_view){(const void *)&now, sizeof now}, 1);
}

static bool add_answers(struct symbols_module *module, struct answer_writer *writer,
                        const uint64_t *offsets, size_t count)
{
    struct symbols_query *queries = calloc(count, sizeof *queries);
    for (size_t i = 0; queries && i < count; i++)
        queries[i].offset = offsets[i];
    bool found = queries && module_look_up_afresh(module, queries, count);
    for (size_t i = 0; found && i < count; i++)
        answer_writer_add(writer, &queries[i]);
    answer_writer_let_go(writer);
    module_reset_workers(module);
    free(queries);
    return found && !writer->has_failed;
}

/* The index holds what a look-up gives at each boundary, so the two cannot disagree. */
void index_build(struct symbols_module *module)
{
    struct buffer boundaries = {0};
    bool going = boundaries_list(module, &boundaries);
    const uint64_t *offsets = (const void *)boundaries.bytes;
    size_t count = BUFFER_COUNT(&boundaries, uint64_t);
    struct answer_writer writer = {0};
    for (size_t done = 0; going && done < count; done += BATCH_SIZE)
        going = add_answers(module, &writer, offsets + done, MIN(count - done, BATCH_SIZE));

    /* Without the claim the cache has been deleted, and must not come back. */
    struct cache_key key = module_cache_key(module, "index");
    struct file_view parts[ANSWER_WRITER_PARTS];
    if (going && module_answers_are_lasting(module) && answer_writer_finish(&writer, parts) &&
        is_claimed(&key) && cache_write(&key, parts, COUNT(parts)))
        cache_trim();
    answer_writer_release(&writer);
    buffer_release(&boundaries);
}
