#include "report/perf_map.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"

#include <string.h>
#include <unistd.h>

enum { CHUNK_SIZE = 64 * 1024, ADDRESS_LIMIT = 4096, NAME_LIMIT = 512 };

/* The addresses to name, as code names of one byte each. A line's whole range might overlap that of
 * a newer line. */
struct search {
    struct report *report;
    struct report_code_name *wanted; /* sorted */
    size_t count, unnamed;
};

static void want_frame(struct search *search, const struct frame *frame)
{
    uint64_t address = frame_lookup_address(frame);
    if (search->count == ADDRESS_LIMIT || report_find_module(search->report, address) ||
        report_find_code_name(search->report, address) ||
        range_find(search->wanted, search->count, sizeof *search->wanted, address) ||
        address == UINT64_MAX ||
        !ARENA_APPEND(search->report->arena, search->wanted, search->count))
        return;
    size_t i = search->count - 1;
    for (; i > 0 && search->wanted[i - 1].range.start > address; i--)
        search->wanted[i] = search->wanted[i - 1];
    search->wanted[i] = (struct report_code_name){{address, address + 1}, NULL, true};
    search->unnamed++;
}

static void want_stack(struct search *search, const struct report_thread *thread)
{
    for (uint32_t i = 0; thread && i < thread->stack.count; i++)
        want_frame(search, &thread->stack.frames[i]);
}

static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '\t'))
        at++;
    return at;
}

static bool take_number(const char **at, const char *end, uint64_t *number)
{
    *at = skip_blanks(*at, end);
    if (end - *at > 2 && (*at)[0] == '0' && ((*at)[1] == 'x' || (*at)[1] == 'X'))
        *at += 2;
    return text_parse_number(at, end, 16, number) && skip_blanks(*at, end) != *at;
}

static void read_line(struct search *search, const char *at, const char *end)
{
    uint64_t start, size;
    if (!take_number(&at, end, &start) || !take_number(&at, end, &size))
        return;
    at = skip_blanks(at, end);
    size_t length = (size_t)(end - at) - (at < end && end[-1] == '\r');
    for (size_t i = range_search(search->wanted, search->count, sizeof *search->wanted, start);
         i < search->count && search->wanted[i].range.start - start < size; i++) {
        if (search->wanted[i].name)
            continue;
        search->wanted[i].name = arena_copy(search->report->arena, at, MIN(length, NAME_LIMIT));
        search->unnamed -= search->wanted[i].name != NULL;
    }
}

/* Reads the lines from last to first. Returns the length of the first one if the chunk holds only
 * its end, so that it can be read again. */
static size_t read_chunk(struct search *search, const char *chunk, size_t size, bool starts_file)
{
    const char *end = chunk + size;
    for (const char *at = end; at > chunk; at--) {
        if (at[-1] != '\n')
            continue;
        read_line(search, at, end);
        end = at - 1;
    }
    if (starts_file)
        read_line(search, chunk, end);
    return starts_file || end == chunk + size ? 0 : (size_t)(end - chunk);
}

/* A long-lived server's map is large, and its newest lines matter most, so this reads backwards. */
static void read_file(struct search *search, int fd, uint64_t end, uint64_t deadline)
{
    struct report *report = search->report;
    char *chunk = search->unnamed > 0 ? arena_allocate(report->arena, CHUNK_SIZE, 1) : NULL;
    while (chunk && end > 0 && search->unnamed > 0) {
        size_t size = (size_t)MIN(end, CHUNK_SIZE);
        uint64_t start = end - size;
        if (clock_read(CLOCK_MONOTONIC) > deadline ||
            pread(fd, chunk, size, (off_t)start) != (ssize_t)size) {
            report_note(report, &report->omissions, "Only the end of the perf map was read.");
            return;
        }
        end = start + read_chunk(search, chunk, size, start == 0);
    }
}

void perf_map_name_frames(struct report *report, int fd, uint64_t file_size, uint64_t deadline)
{
    struct search search = {report};
    want_stack(&search, report->crashed_thread); /* first, in case there are too many addresses */
    for (size_t i = 0; i < report->thread_count; i++)
        want_stack(&search, &report->threads[i]);
    read_file(&search, fd, file_size, deadline);
    for (size_t i = 0; i < search.count; i++) {
        if (search.wanted[i].name &&
            ARENA_APPEND(report->arena, report->code_names, report->code_name_count))
            report->code_names[report->code_name_count - 1] = search.wanted[i];
    }
    report_sort(report);
}
