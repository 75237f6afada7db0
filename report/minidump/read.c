#include "report/minidump/read.h"

#include "base/clock.h"
#include "base/macros.h"
#include "report/minidump/input.h"

enum { STREAM_LIMIT = 4096 };

static bool read_header(struct minidump_input *input, const char *name,
                        struct faultline_error *error)
{
    struct span rest = input->file;
    if (rest.size == 0)
        return error_set(error, FAULTLINE_ERROR_FORMAT, "%s is empty", name);
    input->big_endian = rest.bytes[0] == MD_SIGNATURE >> 24;
    if (rest.size < sizeof(md_u32) ||
        bytes_load(rest.bytes, sizeof(md_u32), input->big_endian) != MD_SIGNATURE)
        return error_set(error, FAULTLINE_ERROR_FORMAT, "%s is not a minidump or a core file",
                         name);

    const struct md_header *header = SPAN_TAKE(&rest, struct md_header);
    if (header) {
        input->stream_count = MD_GET32(input, header->stream_count);
        rest = input_at(input, MD_GET(input, header->directory_offset), UINT64_MAX);
        input->directory = span_take(&rest, input->stream_count * sizeof *input->directory);
        input->report->time = MD_GET(input, header->time) * SECOND;
    }
    if (input->stream_count > STREAM_LIMIT)
        return error_set(error, FAULTLINE_ERROR_LIMIT, "%s claims %zu streams; the limit is %d",
                         name, input->stream_count, STREAM_LIMIT);
    return input->directory ||
           error_set(error, FAULTLINE_ERROR_FORMAT,
                     "%s is cut off or damaged: its list of streams is missing", name);
}

static uint64_t needed_size(const struct minidump_input *input)
{
    uint64_t needed = 0;
    for (size_t i = 0; i < input->stream_count; i++) {
        const struct md_location *location = &input->directory[i].location;
        needed = MAX(needed, MD_GET(input, location->offset) + MD_GET(input, location->size));
    }
    return needed;
}

static bool check_platform(const struct minidump_input *input, const char *name,
                           struct faultline_error *error)
{
    struct span stream = input_stream(input, MD_SYSTEM_INFO);
    const struct md_system_info *system = SPAN_TAKE(&stream, struct md_system_info);
    uint64_t platform = system ? MD_GET(input, system->platform) : MD_PLATFORM_LINUX;
    return platform == MD_PLATFORM_LINUX || platform == MD_PLATFORM_ANDROID ||
           error_set(error, FAULTLINE_ERROR_FORMAT,
                     "%s is a minidump from a system other than Linux", name);
}

bool minidump_read(struct report *report, const uint8_t *bytes, size_t size, const char *name,
                   struct faultline_error *error)
{
    struct minidump_input input = {{bytes, size}, .string_budget = size + MIB, .report = report};
    if (!read_header(&input, name, error) || !check_platform(&input, name, error))
        return false;
    unsigned long long needed = needed_size(&input);
    if (needed > size)
        report_note(report, &report->damage, "The file is cut off: it has %zu of %llu bytes.", size,
                    needed);
    if (!minidump_read_summary(&input, name, error))
        return false;

    minidump_read_process(&input);
    minidump_read_context(&input);
    minidump_read_frames(&input);
    if (report->arena->exhausted)
        return error_out_of_memory(error);
    if (report->thread_count > 0 || (report->kind == REPORT_NO_SHUTDOWN && needed <= size) ||
        (report->module_count > 0 && report->signal.number))
        return true;
    if (needed > size)
        return error_set(error, FAULTLINE_ERROR_FORMAT, "%s is cut off: it has %zu of %llu bytes",
                         name, size, needed);
    return error_set(error, FAULTLINE_ERROR_FORMAT, "%s is damaged: it lists no threads", name);
}
