/* Buffered output of a minidump's pieces. Async-signal-safe, and it allocates nothing, so a report
 * that has used up its arena can still be written. After a failure, nothing more is written. */
#ifndef FAULTLINE_REPORT_MINIDUMP_OUTPUT_H
#define FAULTLINE_REPORT_MINIDUMP_OUTPUT_H

#include "base/error.h"
#include "base/memory.h"
#include "report/minidump/layout.h"
#include "report/report.h"

struct minidump_output {
    int fd;
    bool big_endian;
    int failure;       /* an errno value */
    uint32_t position; /* in the file, of the next byte */
    uint32_t stream_count;
    struct md_faultline_start start;
    struct memory_probe probe;
    struct range erased; /* the offsets of what is yet to be written back from the buffer */
    size_t buffered;
    uint8_t buffer[32 * 1024];
};

void output_open(struct minidump_output *output, const struct report *report, int fd);

/* These return the offset at which they wrote. */
uint32_t output_bytes(struct minidump_output *output, const void *bytes, size_t size);
uint32_t output_zeros(struct minidump_output *output, size_t size);
uint32_t output_u32(struct minidump_output *output, size_t value);
uint32_t output_align(struct minidump_output *output, uint32_t alignment);
uint32_t output_live_memory(struct minidump_output *output, struct range range);
uint32_t output_utf16(struct minidump_output *output, const char *string);
#define OUTPUT_STRUCT(output, structure) output_bytes(output, &(structure), sizeof(structure))

/* Overwrites committed bytes with zeros, in a file that can also be read. A series of these must
 * follow a commit, and be ended before any other call. */
void output_erase(struct minidump_output *output, uint32_t offset, size_t size);
void output_end_erasing(struct minidump_output *output);

/* How many bytes output_utf16() writes. */
uint32_t output_utf16_size(const char *string);

void output_locate(const struct minidump_output *output, struct md_location *location,
                   uint32_t offset, size_t size);

/* Lists what was written since `offset` as a stream. */
void output_end_stream(struct minidump_output *output, enum md_stream_type type, uint32_t offset);

/* Flushes, and then writes the start of the file, which makes the new streams count. */
bool output_commit(struct minidump_output *output, const struct report *report,
                   struct faultline_error *error);

#endif
