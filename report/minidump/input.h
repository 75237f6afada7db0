/* Bounds-checked access to the pieces of a minidump. */
#ifndef FAULTLINE_REPORT_MINIDUMP_INPUT_H
#define FAULTLINE_REPORT_MINIDUMP_INPUT_H

#include "base/error.h"
#include "report/minidump/layout.h"
#include "report/report.h"

struct span {
    const uint8_t *bytes;
    size_t size;
};

struct minidump_input {
    struct span file;
    bool big_endian;
    const struct md_directory_entry *directory;
    size_t stream_count;
    bool has_summary;
    size_t string_budget; /* bytes left for strings, which may overlap and so exceed the file */
    struct report *report;
};

/* Returns `size` bytes from the front of a span and moves past them, or returns NULL. */
const void *span_take(struct span *span, uint64_t size);
#define SPAN_TAKE(span, type) ((const type *)span_take(span, sizeof(type)))

/* As much of these bytes as the file holds. */
struct span input_at(const struct minidump_input *input, uint64_t offset, uint64_t size);
struct span input_locate(const struct minidump_input *input, const struct md_location *location);

/* Empty if there is no such stream. */
struct span input_stream(const struct minidump_input *input, enum md_stream_type type);

/* The least of the three. If that is less than was claimed, the report's damage says so. */
size_t input_limit_count(const struct minidump_input *input, const char *what, uint64_t claimed,
                         size_t present, size_t limit);

/* The entries of a list stream, as far as they are there and `limit` allows. */
const void *input_list(const struct minidump_input *input, struct span list, const char *what,
                       size_t entry_size, size_t limit, size_t *count);

/* These give "" for a string that cannot be read. */
const char *input_utf16(struct minidump_input *input, uint64_t offset);
const char *input_utf8(struct minidump_input *input, uint64_t offset);

/* The parts of minidump_read(), in its order. */
bool minidump_read_summary(struct minidump_input *input, const char *name,
                           struct faultline_error *error);
void minidump_read_process(struct minidump_input *input);
void minidump_read_frames(struct minidump_input *input);
void minidump_read_context(struct minidump_input *input);

#endif
