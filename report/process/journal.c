#include "report/process/journal.h"

#include "base/clock.h"
#include "base/sort.h"

#include <string.h>

uint64_t journal_boot_time(void)
{
    return clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME);
}

static const char *copy_text(struct report *report, const char *text, size_t capacity)
{
    return arena_copy(report->arena, text, strnlen(text, capacity));
}

static void read_annotations(struct journal *journal, struct report *report)
{
    struct annotation annotation;
    for (size_t i = 0; i < ANNOTATION_LIMIT; i++) {
        if (!table_read(TABLE_IN(journal->annotations), i, &annotation))
            continue;
        size_t key_length = strnlen(annotation.text, ANNOTATION_KEY_SIZE - 1);
        report_add_pair(report, &report->annotations,
                        copy_text(report, annotation.text, key_length),
                        copy_text(report, annotation.text + key_length + 1, ANNOTATION_VALUE_SIZE));
    }
}

static void read_breadcrumb(const struct breadcrumb *crumb, uint64_t boot_time,
                            struct report *report)
{
    unsigned number = crumb->number;
    if (number == 0)
        return;
    struct report_breadcrumb copy = {boot_time + crumb->uptime,
                                     copy_text(report, crumb->category, sizeof crumb->category),
                                     copy_text(report, crumb->message, sizeof crumb->message)};
    atomic_thread_fence(memory_order_acquire);
    if (crumb->number == number && copy.category && copy.message &&
        ARENA_APPEND(report->arena, report->breadcrumbs, report->breadcrumb_count))
        report->breadcrumbs[report->breadcrumb_count - 1] = copy;
}

/* With a coarse clock, ties keep the order in which the copies were made. */
static int by_time(const void *a, const void *b)
{
    const struct report_breadcrumb *first = a, *second = b;
    return first->time != second->time
               ? SORT_ORDER(first->time, second->time)
               : SORT_ORDER((uintptr_t)first->message, (uintptr_t)second->message);
}

static void read_breadcrumbs(const struct journal *journal, size_t lane_count, uint64_t boot_time,
                             struct report *report)
{
    const struct breadcrumb *ring =
        (const void *)((const char *)journal + offsetof(struct journal, rings));
    for (size_t i = 0; i < lane_count; i++, ring += BREADCRUMB_LIMIT) {
        unsigned count = journal->lanes[i].count;
        for (unsigned index = count - MIN(count, BREADCRUMB_LIMIT); index != count; index++)
            read_breadcrumb(&ring[index % BREADCRUMB_LIMIT], boot_time, report);
    }
    sort_in_place(report->breadcrumbs, report->breadcrumb_count, sizeof *report->breadcrumbs,
                  by_time);
    if (report->breadcrumb_count > BREADCRUMB_LIMIT) {
        report->breadcrumbs += report->breadcrumb_count - BREADCRUMB_LIMIT;
        report->breadcrumb_count = BREADCRUMB_LIMIT;
    }
}

size_t journal_lanes_in_file(size_t size)
{
    size_t lane_size = BREADCRUMB_LIMIT * sizeof(struct breadcrumb);
    return size < JOURNAL_SIZE
               ? 0
               : MIN((size - offsetof(struct journal, rings)) / lane_size, LANE_LIMIT);
}

void journal_read(struct journal *journal, size_t lane_count, uint64_t boot_time,
                  struct report *report)
{
    read_annotations(journal, report);
    read_breadcrumbs(journal, lane_count, boot_time, report);
}
