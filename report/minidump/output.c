#include "report/minidump/output.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/utf8.h"
#include "report/summary.h"

#include <errno.h>
#include <unistd.h>

/* Each thread has a little to erase, and a system call for each costs more than copying a block. */
enum { ERASE_BLOCK = 16 * 1024 };

void output_open(struct minidump_output *output, const struct report *report, int fd)
{
    /* The buffer is left alone, since each page that a crash touches costs time. */
    memset(output, 0, offsetof(struct minidump_output, buffer));
    output->fd = fd;
    output->probe.others_run = report_process_goes_on(report);
    output->big_endian = report->cpu ? report->cpu->big_endian : HOST_BIG_ENDIAN;
    output_zeros(output, sizeof output->start);
    output_end_stream(output, MD_FAULTLINE_SUMMARY, 0);
    output_locate(output, &output->start.directory[0].location,
                  offsetof(struct md_faultline_start, summary), sizeof output->start.summary);
}

static void write_at(struct minidump_output *output, uint32_t offset, const void *bytes,
                     size_t size)
{
    if (!output->failure &&
        (lseek(output->fd, offset, SEEK_SET) < 0 || !file_write_all(output->fd, bytes, size)))
        output->failure = errno;
}

static void flush(struct minidump_output *output)
{
    write_at(output, output->position - (uint32_t)output->buffered, output->buffer,
             output->buffered);
    output->buffered = 0;
}

void output_end_erasing(struct minidump_output *output)
{
    struct range *erased = &output->erased;
    if (erased->start < erased->end)
        write_at(output, (uint32_t)erased->start, output->buffer + erased->start % ERASE_BLOCK,
                 (size_t)range_size(*erased));
    *erased = (struct range){0};
}

/* Writes back the block that the buffer holds, and reads the one that has `offset`. */
static void load_block(struct minidump_output *output, uint32_t offset)
{
    output_end_erasing(output);
    uint32_t start = ALIGN_DOWN(offset, ERASE_BLOCK);
    size_t size = MIN(ERASE_BLOCK, output->position - start);
    ssize_t got = pread(output->fd, output->buffer, size, start);
    if (got != (ssize_t)size && !output->failure)
        output->failure = got < 0 ? errno : EIO;
    output->erased = (struct range){offset, offset};
}

void output_erase(struct minidump_output *output, uint32_t offset, size_t size)
{
    struct range *erased = &output->erased;
    for (uint32_t part; size > 0 && !output->failure; offset += part, size -= part) {
        if (erased->end == 0 || erased->start / ERASE_BLOCK != offset / ERASE_BLOCK)
            load_block(output, offset);
        part = (uint32_t)MIN(size, ERASE_BLOCK - offset % ERASE_BLOCK);
        memset(output->buffer + offset % ERASE_BLOCK, 0, part);
        *erased = (struct range){MIN(erased->start, offset), MAX(erased->end, offset + part)};
    }
}

/* Reserves room in the buffer for up to *size bytes. */
static uint8_t *reserve(struct minidump_output *output, size_t *size)
{
    if (output->buffered == sizeof output->buffer)
        flush(output);
    *size = MIN(*size, sizeof output->buffer - output->buffered);
    if (__builtin_add_overflow(output->position, *size, &output->position))
        output->failure = EFBIG;
    output->buffered += *size;
    return output->buffer + output->buffered - *size;
}

uint32_t output_bytes(struct minidump_output *output, const void *bytes, size_t size)
{
    uint32_t offset = output->position;
    for (size_t done = 0, part; (part = size - done) > 0; done += part) {
        uint8_t *room = reserve(output, &part);
        memcpy(room, (const char *)bytes + done, part);
    }
    return offset;
}

uint32_t output_zeros(struct minidump_output *output, size_t size)
{
    uint32_t offset = output->position;
    for (size_t part; (part = size) > 0; size -= part) {
        uint8_t *room = reserve(output, &part);
        memset(room, 0, part);
    }
    return offset;
}

uint32_t output_u32(struct minidump_output *output, size_t value)
{
    md_u32 field;
    MD_SET(output, field, value);
    return OUTPUT_STRUCT(output, field);
}

uint32_t output_align(struct minidump_output *output, uint32_t alignment)
{
    output_zeros(output, -output->position % alignment);
    return output->position;
}

/* A page that cannot be read is given as zeros. */
static void read_by_pages(struct memory_probe *probe, uint64_t address, uint8_t *to, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = MIN(size - done, MEMORY_PAGE - (size_t)((address + done) % MEMORY_PAGE));
        if (!memory_read(probe, address + done, to + done, part))
            memset(to + done, 0, part);
    }
}

uint32_t output_live_memory(struct minidump_output *output, struct range range)
{
    uint32_t offset = output->position;
    for (uint64_t at = range.start; at < range.end;) {
        size_t part = (size_t)MIN(range.end - at, sizeof output->buffer);
        uint8_t *room = reserve(output, &part);
        if (!memory_read(&output->probe, at, room, part))
            read_by_pages(&output->probe, at, room, part);
        at += part;
    }
    return offset;
}

/* Counts the UTF-16 units of a string, and writes them if there is an output. A byte that is not
 * UTF-8 becomes U+FFFD, since other readers refuse a whole list for one invalid string. */
static uint32_t convert_to_utf16(struct minidump_output *output, const char *string)
{
    uint32_t total = 0;
    for (size_t length = strlen(string), size; length > 0; string += size, length -= size) {
        uint32_t code = utf8_decode(string, length, &size);
        if (code == UTF8_INVALID)
            code = 0xfffd;
        uint32_t count = code < 0x10000 ? 1 : 2;
        total += count;
        if (output) {
            md_u16 units[2];
            MD_SET(output, units[0], count == 1 ? code : 0xd800 | (code - 0x10000) >> 10);
            MD_SET(output, units[1], 0xdc00 | (code & 0x3ff));
            output_bytes(output, units, count * sizeof *units);
        }
    }
    return total;
}

uint32_t output_utf16_size(const char *string)
{
    return (uint32_t)sizeof(md_u32) + ALIGN_UP(2 * (convert_to_utf16(NULL, string) + 1), 4);
}

uint32_t output_utf16(struct minidump_output *output, const char *string)
{
    uint32_t offset = output_u32(output, 2 * convert_to_utf16(NULL, string));
    output_zeros(output, convert_to_utf16(output, string) % 2 ? 2 : 4);
    return offset;
}

void output_locate(const struct minidump_output *output, struct md_location *location,
                   uint32_t offset, size_t size)
{
    MD_SET(output, location->offset, offset);
    MD_SET(output, location->size, size);
}

void output_end_stream(struct minidump_output *output, enum md_stream_type type, uint32_t offset)
{
    if (output->stream_count == COUNT(output->start.directory)) {
        output->failure = EOVERFLOW;
        return;
    }
    struct md_directory_entry *entry = &output->start.directory[output->stream_count++];
    MD_SET(output, entry->type, type);
    output_locate(output, &entry->location, offset, output->position - offset);
    output_align(output, 8);
}

bool output_commit(struct minidump_output *output, const struct report *report,
                   struct faultline_error *error)
{
    struct md_header *header = &output->start.header;
    MD_SET(output, header->signature, MD_SIGNATURE);
    MD_SET(output, header->version, MD_VERSION);
    MD_SET(output, header->stream_count, output->stream_count);
    MD_SET(output, header->directory_offset, offsetof(struct md_faultline_start, directory));
    MD_SET(output, header->time, report->time / SECOND);
    report_summary_encode(report, output->big_endian, &output->start.summary);

    flush(output);
    write_at(output, 0, &output->start, sizeof output->start);
    errno = output->failure;
    return !output->failure || error_from_errno(error, "cannot write the minidump");
}
