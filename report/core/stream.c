#include "report/core/stream.h"

#include "base/clock.h"
#include "base/sort.h"
#include "report/core/input.h"
#include "report/core/modules.h"
#include "report/core/notes.h"
#include "report/core/plan.h"
#include "report/load.h"

#include <stdlib.h>

#define NOTE_SIZE_LIMIT (16 * MIB) /* the kernel's largest is NT_FILE, of 4 MiB by default */
enum { PROGRAM_HEADER_LIMIT = 1 << 24, NOTE_OWNER_LIMIT = 32, NOTE_ALIGNMENT = 4 };

struct stream {
    struct core_input *input;
    struct core core;
    struct core_segment *segments;
    size_t segment_count;
    struct range notes; /* offsets in the core */
};

static bool read_exactly(struct stream *stream, void *buffer, uint64_t size)
{
    return core_input_read(stream->input, buffer, size) == size;
}

/* Fails for an offset that has been passed. */
static bool skip_to(struct stream *stream, uint64_t offset)
{
    uint64_t position = core_input_position(stream->input);
    return offset >= position && read_exactly(stream, NULL, offset - position);
}

static bool read_header(struct stream *stream, struct report *report, GElf_Ehdr *header,
                        const char *name, struct faultline_error *error)
{
    _Alignas(Elf64_Ehdr) char bytes[sizeof(Elf64_Ehdr)] = "";
    size_t size = (size_t)core_input_read(stream->input, bytes, sizeof(Elf32_Ehdr));
    if (size == 0)
        return error_set(error, FAULTLINE_ERROR_FORMAT, "%s is empty", name);
    if (memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return error_set(error, FAULTLINE_ERROR_FORMAT, "%s is not a core file", name);
    if (bytes[EI_CLASS] == ELFCLASS64)
        size += (size_t)core_input_read(stream->input, bytes + size, sizeof bytes - size);
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(bytes, size);
    bool is_core = core_begin(&stream->core, report, elf, name, error) && gelf_getehdr(elf, header);
    elf_end(elf);
    return is_core;
}

static bool read_program_header(struct stream *stream, GElf_Phdr *segment)
{
    unsigned encoding = stream->core.big_endian ? ELFDATA2MSB : ELFDATA2LSB;
    Elf32_Phdr narrow;
    Elf_Data data = {segment, ELF_T_PHDR, EV_CURRENT, sizeof *segment};
    if (stream->core.word_size == 8)
        return read_exactly(stream, segment, sizeof *segment) &&
               elf64_xlatetom(&data, &data, encoding);
    data = (Elf_Data){&narrow, ELF_T_PHDR, EV_CURRENT, sizeof narrow};
    if (!read_exactly(stream, &narrow, sizeof narrow) || !elf32_xlatetom(&data, &data, encoding))
        return false;
    *segment = (GElf_Phdr){narrow.p_type,  narrow.p_flags,  narrow.p_offset, narrow.p_vaddr,
                           narrow.p_paddr, narrow.p_filesz, narrow.p_memsz};
    return true;
}

static void add_segment(struct stream *stream, const GElf_Phdr *header)
{
    if (header->p_type == PT_NOTE && range_size(stream->notes) == 0)
        stream->notes = (struct range){header->p_offset, header->p_offset + header->p_filesz};
    uint64_t size = MIN(header->p_filesz, header->p_memsz);
    if (core_add_segment(&stream->core, header) && size > 0 &&
        ARENA_APPEND(stream->core.report->arena, stream->segments, stream->segment_count))
        stream->segments[stream->segment_count - 1] =
            (struct core_segment){{header->p_vaddr, header->p_vaddr + size}, header->p_offset};
}

/* A count of PN_XNUM stands for a larger one at the far end of the file. Then the headers are read
 * up to the first byte that one of them describes. */
static void read_program_headers(struct stream *stream, const GElf_Ehdr *header)
{
    size_t count = header->e_phnum == PN_XNUM ? PROGRAM_HEADER_LIMIT : header->e_phnum;
    uint64_t end = UINT64_MAX;
    GElf_Phdr segment;
    if (!skip_to(stream, header->e_phoff))
        return;
    for (size_t i = 0;
         i < count && core_input_position(stream->input) + header->e_phentsize <= end &&
         read_program_header(stream, &segment);
         i++) {
        add_segment(stream, &segment);
        if (segment.p_filesz > 0)
            end = MIN(end, segment.p_offset);
    }
    report_sort(stream->core.report);
}

/* One at a time, since each thread's vector registers can take over 10 KiB. */
static bool read_note(struct stream *stream)
{
    uint8_t header[3][sizeof(uint32_t)];
    char owner[NOTE_OWNER_LIMIT + 1] = "";
    if (!read_exactly(stream, header, sizeof header))
        return false;
    bool big_endian = stream->core.big_endian;
    uint64_t owner_size = bytes_load(header[0], sizeof *header, big_endian);
    uint64_t size = bytes_load(header[1], sizeof *header, big_endian);
    uint32_t type = (uint32_t)bytes_load(header[2], sizeof *header, big_endian);
    uint64_t padded_size = ALIGN_UP(size, NOTE_ALIGNMENT);
    if (owner_size > NOTE_OWNER_LIMIT || size > NOTE_SIZE_LIMIT ||
        !read_exactly(stream, owner, ALIGN_UP(owner_size, NOTE_ALIGNMENT)))
        return false;
    uint8_t *bytes = malloc((size_t)padded_size + 1);
    stream->core.report->arena->exhausted |= !bytes;
    bool is_whole = bytes && core_input_read(stream->input, bytes, padded_size) >= size;
    if (is_whole)
        core_read_note(&stream->core, &(struct core_note){owner, type, bytes, (size_t)size});
    free(bytes);
    return is_whole;
}

static void read_notes(struct stream *stream)
{
    bool has_more = skip_to(stream, stream->notes.start);
    while (has_more && core_input_position(stream->input) < stream->notes.end)
        has_more = read_note(stream);
}

/* `room` matters only if segments overlap, and so ask for the same range many times. */
static void read_segment(struct stream *stream, const struct core_segment *segment,
                         struct core_plan plan, uint64_t *room)
{
    struct range whole = segment->range;
    for (size_t i = range_search(plan.ranges, plan.count, sizeof *plan.ranges, whole.start);
         i < plan.count && plan.ranges[i].start < whole.end; i++) {
        uint64_t start = MAX(plan.ranges[i].start, whole.start);
        uint64_t size = MIN(plan.ranges[i].end, whole.end) - start;
        if (size > *room || !skip_to(stream, segment->offset + (start - whole.start)))
            return;
        *room -= size;
        uint8_t *bytes = arena_allocate(stream->core.report->arena, (size_t)size, 1);
        if (!bytes)
            return;
        size = core_input_read(stream->input, bytes, size);
        core_add_memory(&stream->core, (struct range){start, start + size}, bytes);
    }
}

static int compare_offsets(const void *a, const void *b)
{
    return SORT_ORDER(((const struct core_segment *)a)->offset,
                      ((const struct core_segment *)b)->offset);
}

static void read_memory(struct stream *stream)
{
    struct core_segment *segments = stream->segments;
    if (!segments)
        return;
    qsort(segments, stream->segment_count, sizeof *segments, range_compare);
    struct core_plan plan = core_plan_make(&stream->core, segments, stream->segment_count);
    qsort(segments, stream->segment_count, sizeof *segments, compare_offsets);
    uint64_t room = CORE_PLAN_SIZE_LIMIT;
    for (size_t i = 0; i < stream->segment_count; i++)
        read_segment(stream, &segments[i], plan, &room);
    report_sort(stream->core.report);
}

static bool read_core(struct stream *stream, struct report *report, const char *name,
                      struct faultline_error *error)
{
    GElf_Ehdr header = {0};
    if (!read_header(stream, report, &header, name, error))
        return false;
    read_program_headers(stream, &header);
    /* The kernel writes the notes before the memory, and gdb after it. */
    bool notes_come_first = !stream->segments || stream->notes.start < stream->segments[0].offset;
    if (notes_come_first)
        read_notes(stream);
    read_memory(stream);
    if (!notes_come_first)
        read_notes(stream);
    core_input_read(stream->input, NULL, UINT64_MAX); /* so that the writer gets no SIGPIPE */
    core_find_modules(&stream->core);
    return core_finish(&stream->core, core_input_position(stream->input), name, error);
}

struct report *core_stream_load(int fd, const char *name, struct core_traits *traits,
                                struct faultline_error *error)
{
    struct report *report = report_create(error);
    if (!report)
        return NULL;
    struct stream stream = {core_input_open(fd, name)};
    bool loaded =
        stream.input ? read_core(&stream, report, name, error) : error_out_of_memory(error);
    if (stream.input && !core_input_close(stream.input, error))
        loaded = false;
    if (!loaded || !report_finish_loading(report, error)) {
        report_free(report);
        return NULL;
    }
    report->time = clock_read(CLOCK_REALTIME);
    if (traits)
        *traits = stream.core.traits;
    return report;
}
