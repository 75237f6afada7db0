/* What a dump says besides threads and modules: its identity, our records, annotations and the
 * command line. */
#include "base/text.h"
#include "report/form.h"
#include "report/minidump/input.h"
#include "report/summary.h"

enum { ENTRY_LIMIT = 65536 }; /* of records in a stream, annotations and variables */

static void derive_id(const struct minidump_input *input)
{
    struct span stream = input_stream(input, MD_CRASHPAD_INFO);
    const struct md_crashpad_info *info = SPAN_TAKE(&stream, struct md_crashpad_info);
    uint64_t high = 0, low = 0;
    if (info) {
        const struct md_guid *id = &info->report_id;
        high = MD_GET(input, id->first) << 32 | MD_GET(input, id->second) << 16 |
               MD_GET(input, id->third);
        low = bytes_load(id->rest, sizeof id->rest, true);
    }
    if (high == 0 && low == 0) {
        size_t half = input->file.size / 2;
        high = text_hash(TEXT_HASH_START, input->file.bytes, half);
        low = text_hash(high, input->file.bytes + half, input->file.size - half);
        high ^= low >> 1; /* an id's first digits should depend on all of the file */
    }
    text_print(input->report->id, REPORT_ID_SIZE, "%016llx%016llx", (unsigned long long)high,
               (unsigned long long)low);
}

bool minidump_read_summary(struct minidump_input *input, const char *name,
                           struct faultline_error *error)
{
    struct report *report = input->report;
    struct span stream = input_stream(input, MD_FAULTLINE_SUMMARY);
    const struct md_faultline_summary *stored = SPAN_TAKE(&stream, struct md_faultline_summary);
    struct report_summary summary;
    if (stored && MD_GET(input, stored->version) > MD_FAULTLINE_VERSION)
        return error_set(error, FAULTLINE_ERROR_FORMAT,
                         "%s has format version %u; this release reads up to version %d", name,
                         MD_GET32(input, stored->version), MD_FAULTLINE_VERSION);
    if (!stored || !report_summary_decode(stored, input->big_endian, &summary)) {
        if (stored)
            report_note(report, &report->damage, "The summary could not be read.");
        report->is_foreign = true;
        derive_id(input);
        return true;
    }
    input->has_summary = true;
    memcpy(report->id, summary.id, sizeof report->id);
    report->kind = summary.kind;
    report->time = summary.time;
    report->signal = summary.signal;
    report->destination_hash = summary.destination_hash;
    report->consent = summary.consent;
    report->privacy = summary.privacy;
    report->is_foreign = summary.is_foreign;
    return true;
}

struct record {
    uint64_t tag, first, second;
    const char *name, *data;
    size_t data_size;
};

static const char *take_terminated(struct span *stream, uint64_t size)
{
    const char *bytes = span_take(stream, size + 1);
    return bytes && bytes[size] == '\0' ? bytes : NULL;
}

static bool take_record(const struct minidump_input *input, struct span *stream,
                        struct record *record)
{
    const struct md_faultline_record *header = SPAN_TAKE(stream, struct md_faultline_record);
    if (!header)
        return false;
    record->tag = MD_GET(input, header->tag);
    record->first = MD_GET(input, header->first);
    record->second = MD_GET(input, header->second);
    record->data_size = MD_GET32(input, header->data_size);
    record->name = take_terminated(stream, MD_GET(input, header->name_size));
    record->data = take_terminated(stream, record->data_size);
    return record->name && record->data;
}

static void set_text(struct report *report, const struct record *record)
{
    for (const struct md_faultline_text *text = md_faultline_texts; text->name; text++)
        if (strcmp(text->name, record->name) == 0)
            *(const char **)((char *)report + text->member) = record->data;
}

static void update_module(struct report *report, const struct record *record)
{
    const struct report_module *found = report_find_module(report, record->first);
    struct report_module *module = found ? &report->modules[found - report->modules] : NULL;
    if (module && record->tag == MD_TAG_DELETED_MODULE)
        module->deleted = true;
    else if (module)
        module->path = record->name;
}

static void add_detached(struct report *report, const struct record *record)
{
    struct report_attachment *added = ARENA_APPEND(report->arena, report->detached_attachments,
                                                   report->detached_attachment_count);
    if (added)
        *added =
            (struct report_attachment){record->name, NULL, (size_t)record->second, record->first};
}

static void add_related_stack(const struct minidump_input *input, const struct record *record)
{
    enum related_role role = 0;
    while (role < RELATED_ROLE_COUNT && strcmp(record->name, report_role_name(role)) != 0)
        role++;
    if (role == RELATED_ROLE_COUNT || input->report->related[role])
        return;
    const md_u64 *pcs = (const md_u64 *)record->data;
    size_t count = record->data_size / sizeof *pcs;
    struct stack *stack = report_add_related(input->report, role, (uint32_t)record->first, count);
    if (!stack)
        return;
    stack->stop_reason = record->second && stack->count == count ? STOP_END_OF_STACK : STOP_LIMIT;
    for (uint32_t i = 0; i < stack->count; i++)
        stack->frames[i] = (struct frame){MD_GET(input, pcs[i]), .trust = TRUST_CFI};
}

static void set_heap_error(const struct minidump_input *input, const struct record *record)
{
    const struct md_heap_error *stored = (const struct md_heap_error *)record->data;
    if (record->data_size >= sizeof *stored && record->first < HEAP_ERROR_KIND_COUNT)
        input->report->heap_error = (struct heap_error){(enum heap_error_kind)record->first,
                                                        MD_GET(input, stored->block),
                                                        MD_GET(input, stored->size),
                                                        (int64_t)MD_GET(input, stored->offset),
                                                        (record->second & MD_HEAP_IS_GUARDED) != 0,
                                                        (record->second & MD_HEAP_WENT_ON) != 0};
}

#define APPEND(list, ...)                                                                          \
    do {                                                                                           \
        if (ARENA_APPEND(report->arena, report->list##s, report->list##_count))                    \
            report->list##s[report->list##_count - 1] = (struct report_##list){__VA_ARGS__};       \
    } while (0)

static void apply_record(const struct minidump_input *input, const struct record *record)
{
    struct report *report = input->report;
    switch (record->tag) {
    case MD_TAG_TEXT:
        set_text(report, record);
        break;
    case MD_TAG_DESCRIPTORS:
        report->descriptor_count = (unsigned)record->first;
        break;
    case MD_TAG_MEMORY_USE:
        report->resident_size = record->first;
        report->is_out_of_memory = record->second == 1;
        break;
    case MD_TAG_LIMIT:
        report_add_pair(report, &report->limits, record->name, record->data);
        break;
    case MD_TAG_KNOWN_REGISTERS:
        if (record->first < report->thread_count)
            report->threads[record->first].registers.known &= record->second;
        break;
    case MD_TAG_DELETED_MODULE:
    case MD_TAG_MODULE_PATH:
        update_module(report, record);
        break;
    case MD_TAG_THREAD_NAME:
        if (record->first < report->thread_count)
            report->threads[record->first].name = record->name;
        break;
    case MD_TAG_OMISSION:
        report_note(report, &report->omissions, "%.*s", 512, record->data);
        break;
    case MD_TAG_JIT_CODE:
    case MD_TAG_FUNCTION:
        APPEND(code_name, {record->first, record->second}, record->name,
               record->tag == MD_TAG_JIT_CODE);
        break;
    case MD_TAG_UNLOADED_MODULE:
        APPEND(unloaded_module, {record->first, record->second}, record->name);
        break;
    case MD_TAG_BREADCRUMB:
        APPEND(breadcrumb, record->first, record->name, record->data);
        break;
    case MD_TAG_ATTACHMENT:
        APPEND(attachment, record->name, (const uint8_t *)record->data, record->data_size,
               record->first);
        break;
    case MD_TAG_DETACHED:
        add_detached(report, record);
        break;
    case MD_TAG_HEAP_ERROR:
        set_heap_error(input, record);
        break;
    case MD_TAG_RELATED_STACK:
        add_related_stack(input, record);
        break;
    default:
        break;
    }
}

static void note_limit(struct report *report, const char *what)
{
    report_note(report, &report->damage, "Only %d %s were read, which is the limit.", ENTRY_LIMIT,
                what);
}

static void read_records(struct minidump_input *input, enum md_stream_type type)
{
    struct span stream = input_stream(input, type);
    if (stream.size == 0)
        return;
    const uint8_t *version = span_take(&stream, sizeof(md_u32));
    bool readable =
        version && bytes_load(version, sizeof(md_u32), input->big_endian) == MD_FAULTLINE_VERSION;
    struct record record;
    for (size_t count = 0; readable && stream.size > 0 && count < ENTRY_LIMIT; count++) {
        readable = take_record(input, &stream, &record);
        if (readable)
            apply_record(input, &record);
    }
    if (!readable)
        report_note(input->report, &input->report->damage,
                    "Some of the application's context could not be read.");
    else if (stream.size > 0)
        note_limit(input->report, "records");
}

static void read_annotations(struct minidump_input *input)
{
    struct span stream = input_stream(input, MD_CRASHPAD_INFO);
    const struct md_crashpad_info *info = SPAN_TAKE(&stream, struct md_crashpad_info);
    if (!info)
        return;
    size_t count;
    const struct md_crashpad_pair *pairs =
        input_list(input, input_locate(input, &info->annotations), "annotations", sizeof *pairs,
                   ENTRY_LIMIT, &count);
    for (size_t i = 0; i < count; i++)
        report_add_pair(input->report, &input->report->annotations,
                        input_utf8(input, MD_GET(input, pairs[i].key_offset)),
                        input_utf8(input, MD_GET(input, pairs[i].value_offset)));
}

static void read_command_line_and_environment(struct minidump_input *input)
{
    struct report *report = input->report;
    struct span stream = input_stream(input, MD_LINUX_COMMAND_LINE);
    char *text = arena_copy(report->arena, stream.bytes, stream.size);
    report_set_command_line(report, text, stream.size);

    stream = input_stream(input, MD_LINUX_ENVIRONMENT);
    text = arena_copy(report->arena, stream.bytes, stream.size);
    for (size_t at = 0; text && at < stream.size && report->environment.count < ENTRY_LIMIT;) {
        char *name = text + at, *equals = strchr(name, '=');
        at += strlen(name) + 1;
        if (equals) {
            *equals = '\0';
            report_add_pair(report, &report->environment, name, equals + 1);
        }
        if (at < stream.size && report->environment.count == ENTRY_LIMIT)
            note_limit(report, "variables");
    }
}

void minidump_read_context(struct minidump_input *input)
{
    read_records(input, MD_FAULTLINE_FACTS);
    read_records(input, MD_FAULTLINE_CONTEXT);
    read_annotations(input);
    if (!input->has_summary) /* Crashpad's annotations are the fields of the form that it sends */
        report_name_from_form(input->report, input->report);
    read_command_line_and_environment(input);
}
