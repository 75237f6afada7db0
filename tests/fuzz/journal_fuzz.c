/* The journal in a dead process's run file. It is far larger than an input, so after a byte that
 * picks a stride, the input is repeated to fill it. */
#include "tests/fuzz/fuzz.h"

#include "handler/context/journal.h"

#include <stdlib.h>
#include <string.h>

static void fill(struct journal *journal, size_t stride, const uint8_t *bytes, size_t size)
{
    memset(journal, 0, sizeof *journal);
    for (size_t at = 0; at < sizeof *journal; at += stride)
        memcpy((char *)journal + at, bytes, MIN(size, sizeof *journal - at));
}

static void check_limits(const struct report *report)
{
    if (report->annotations.count > ANNOTATION_LIMIT || report->breadcrumb_count > BREADCRUMB_LIMIT)
        abort();
    for (size_t i = 0; i < report->annotations.count; i++)
        if (strlen(report->annotations.items[i].key) >= ANNOTATION_KEY_SIZE ||
            strlen(report->annotations.items[i].value) > ANNOTATION_VALUE_SIZE)
            abort();
    for (size_t i = 1; i < report->breadcrumb_count; i++)
        if (report->breadcrumbs[i].time < report->breadcrumbs[i - 1].time)
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static struct journal journal;
    if (size < 2)
        return 0;
    struct arena arena = {.supplier = &arena_heap};
    struct report report = {&arena};
    fill(&journal, size - 1 + 64 * (size_t)bytes[0], bytes + 1, size - 1);
    journal_read(&journal, BREADCRUMB_LANES, journal.owner.boot_time, &report);
    check_limits(&report);
    arena_release(&arena);
    return 0;
}
