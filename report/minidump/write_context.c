/* What is known besides threads and modules: our records, and the annotations and command line in
 * the streams where other tools look for them. */
#include "report/minidump/write.h"

#include "base/text.h"
#include "base/utf8.h"

const struct md_faultline_text md_faultline_texts[] = {
    {"product", offsetof(struct report, product), MD_FAULTLINE_FACTS},
    {"version", offsetof(struct report, version), MD_FAULTLINE_FACTS},
    {"destination", offsetof(struct report, destination), MD_FAULTLINE_FACTS},
    {"cpu", offsetof(struct report, cpu_name), MD_FAULTLINE_FACTS},
    {"reason", offsetof(struct report, reason), MD_FAULTLINE_FACTS},
    {"abort", offsetof(struct report, abort_message), MD_FAULTLINE_FACTS},
    {"abort", offsetof(struct report, abort_message), MD_FAULTLINE_CONTEXT}, /* if found later */
    {"cpu model", offsetof(struct report, cpu_model), MD_FAULTLINE_CONTEXT},
    {"distribution", offsetof(struct report, distribution), MD_FAULTLINE_CONTEXT},
    {"exception", offsetof(struct report, exception_type), MD_FAULTLINE_CONTEXT},
    {"what", offsetof(struct report, exception_what), MD_FAULTLINE_CONTEXT},
    {0},
};

struct record {
    enum md_faultline_tag tag;
    const char *name, *text;
    const void *data; /* instead of the text */
    size_t data_size;
    uint64_t first, second;
};

static void write_record(struct minidump_output *output, struct record record)
{
    size_t name_size = record.name ? strlen(record.name) : 0;
    size_t data_size = record.text ? strlen(record.text) : record.data_size;
    struct md_faultline_record header;
    MD_SET(output, header.tag, record.tag);
    MD_SET(output, header.name_size, name_size);
    MD_SET(output, header.data_size, data_size);
    MD_SET(output, header.first, record.first);
    MD_SET(output, header.second, record.second);
    OUTPUT_STRUCT(output, header);
    output_bytes(output, record.name, name_size);
    output_zeros(output, 1);
    output_bytes(output, record.text ? record.text : record.data, data_size);
    output_zeros(output, 1);
}

static uint32_t begin_records(struct minidump_output *output, const struct report *report,
                              enum md_stream_type type)
{
    uint32_t stream = output_u32(output, MD_FAULTLINE_VERSION);
    for (const struct md_faultline_text *text = md_faultline_texts; text->name; text++) {
        const char *value = *(const char *const *)((const char *)report + text->member);
        if (text->stream == type && value[0])
            write_record(output, (struct record){MD_TAG_TEXT, text->name, value});
    }
    return stream;
}

static bool is_utf8(const char *string)
{
    for (size_t length = strlen(string), size; length > 0; string += size, length -= size)
        if (utf8_decode(string, length, &size) == UTF8_INVALID)
            return false;
    return true;
}

/* Paths and thread names are bytes, which the standard streams' UTF-16 cannot always hold. */
static void write_exact_names(struct minidump_output *output, const struct report *report)
{
    for (size_t i = 0; i < report->module_count; i++) {
        const struct report_module *module = &report->modules[i];
        if (!is_utf8(module->path))
            write_record(output, (struct record){MD_TAG_MODULE_PATH, module->path,
                                                 .first = module->range.start});
    }
    for (size_t i = 0; i < report->thread_count; i++)
        if (!is_utf8(report->threads[i].name))
            write_record(output,
                         (struct record){MD_TAG_THREAD_NAME, report->threads[i].name, .first = i});
}

void minidump_write_facts(struct minidump_output *output, const struct report *report)
{
    uint32_t stream = begin_records(output, report, MD_FAULTLINE_FACTS);
    for (size_t i = 0; report->cpu && i < report->thread_count; i++) {
        uint64_t known = report->threads[i].registers.known;
        if (known && known != (UINT64_C(1) << report->cpu->register_count) - 1)
            write_record(output,
                         (struct record){MD_TAG_KNOWN_REGISTERS, .first = i, .second = known});
    }
    for (size_t i = 0; i < report->module_count; i++)
        if (report->modules[i].deleted)
            write_record(output, (struct record){MD_TAG_DELETED_MODULE,
                                                 .first = report->modules[i].range.start});
    write_exact_names(output, report);
    output_end_stream(output, MD_FAULTLINE_FACTS, stream);
}

static void write_related_stack(struct minidump_output *output, enum related_role role,
                                const struct report_thread *thread)
{
    const struct stack *stack = &thread->stack;
    md_u64 pcs[RELATED_FRAME_LIMIT];
    for (uint32_t i = 0; i < stack->count; i++)
        MD_SET(output, pcs[i], stack->frames[i].pc);
    write_record(output,
                 (struct record){MD_TAG_RELATED_STACK, report_role_name(role), .data = pcs,
                                 .data_size = stack->count * sizeof *pcs, .first = thread->tid,
                                 .second = stack->stop_reason == STOP_END_OF_STACK});
}

static void write_heap_error(struct minidump_output *output, const struct heap_error *error)
{
    struct md_heap_error stored;
    MD_SET(output, stored.block, error->block);
    MD_SET(output, stored.size, error->size);
    MD_SET(output, stored.offset, (uint64_t)error->offset);
    unsigned flags =
        (error->is_guarded ? MD_HEAP_IS_GUARDED : 0U) | (error->went_on ? MD_HEAP_WENT_ON : 0U);
    write_record(output,
                 (struct record){MD_TAG_HEAP_ERROR, .data = &stored, .data_size = sizeof stored,
                                 .first = error->kind, .second = flags});
}

static void write_context_records(struct minidump_output *output, const struct report *report)
{
    uint32_t stream = begin_records(output, report, MD_FAULTLINE_CONTEXT);
    write_record(output, (struct record){MD_TAG_DESCRIPTORS, .first = report->descriptor_count});
    if (report->heap_error.kind != HEAP_NO_ERROR)
        write_heap_error(output, &report->heap_error);
    for (enum related_role role = 0; role < RELATED_ROLE_COUNT; role++)
        if (report->related[role])
            write_related_stack(output, role, report->related[role]);
    if (report->resident_size > 0 || report->is_out_of_memory)
        write_record(output, (struct record){MD_TAG_MEMORY_USE, .first = report->resident_size,
                                             .second = report->is_out_of_memory});
    for (size_t i = 0; i < report->limits.count; i++) {
        const struct report_pair *limit = &report->limits.items[i];
        write_record(output, (struct record){MD_TAG_LIMIT, limit->key, limit->value});
    }
    for (size_t i = 0; i < report->omissions.count; i++)
        write_record(output, (struct record){MD_TAG_OMISSION, .text = report->omissions.items[i]});
    for (size_t i = 0; i < report->code_name_count; i++) {
        const struct report_code_name *code = &report->code_names[i];
        write_record(output,
                     (struct record){code->is_jit ? MD_TAG_JIT_CODE : MD_TAG_FUNCTION, code->name,
                                     .first = code->range.start, .second = code->range.end});
    }
    for (size_t i = 0; i < report->unloaded_module_count; i++) {
        const struct report_unloaded_module *module = &report->unloaded_modules[i];
        write_record(output,
                     (struct record){MD_TAG_UNLOADED_MODULE, module->path,
                                     .first = module->range.start, .second = module->range.end});
    }
    for (size_t i = 0; i < report->breadcrumb_count; i++) {
        const struct report_breadcrumb *crumb = &report->breadcrumbs[i];
        write_record(output, (struct record){MD_TAG_BREADCRUMB, crumb->category, crumb->message,
                                             .first = crumb->time});
    }
    for (size_t i = 0; i < report->attachment_count; i++) {
        const struct report_attachment *file = &report->attachments[i];
        write_record(output, (struct record){MD_TAG_ATTACHMENT, file->name, .data = file->bytes,
                                             .data_size = file->size, .first = file->address});
    }
    for (size_t i = 0; i < report->detached_attachment_count; i++) {
        const struct report_attachment *file = &report->detached_attachments[i];
        write_record(output, (struct record){MD_TAG_DETACHED, file->name, .first = file->address,
                                             .second = file->size});
    }
    output_end_stream(output, MD_FAULTLINE_CONTEXT, stream);
}

static uint32_t utf8_string_size(const char *string)
{
    return (uint32_t)(sizeof(md_u32) + (strlen(string) + 4) / 4 * 4);
}

static void write_utf8_string(struct minidump_output *output, const char *string)
{
    output_u32(output, strlen(string));
    output_bytes(output, string, strlen(string) + 1);
    output_align(output, 4);
}

static uint64_t id_digits(const struct report *report, size_t first, size_t count)
{
    const char *digits = report->id + first;
    uint64_t value = 0;
    text_parse_number(&digits, digits + count, 16, &value);
    return value;
}

static void write_crashpad_info(struct minidump_output *output, const struct report *report)
{
    const struct report_pairs *pairs = &report->annotations;
    uint32_t string = output->position;
    for (size_t i = 0; i < pairs->count; i++) {
        write_utf8_string(output, pairs->items[i].key);
        write_utf8_string(output, pairs->items[i].value);
    }
    uint32_t dictionary = output_u32(output, pairs->count);
    for (size_t i = 0; i < pairs->count; i++) {
        output_u32(output, string);
        string += utf8_string_size(pairs->items[i].key);
        output_u32(output, string);
        string += utf8_string_size(pairs->items[i].value);
    }

    struct md_crashpad_info info = {0};
    MD_SET(output, info.version, 1);
    MD_SET(output, info.report_id.first, id_digits(report, 0, 8));
    MD_SET(output, info.report_id.second, id_digits(report, 8, 4));
    MD_SET(output, info.report_id.third, id_digits(report, 12, 4));
    bytes_store(info.report_id.rest, sizeof info.report_id.rest, true, id_digits(report, 16, 16));
    output_locate(output, &info.annotations, dictionary, output->position - dictionary);
    output_end_stream(output, MD_CRASHPAD_INFO, OUTPUT_STRUCT(output, info));
}

static void write_command_line_and_environment(struct minidump_output *output,
                                               const struct report *report)
{
    uint32_t stream = output->position;
    for (size_t i = 0; i < report->command_line.count; i++)
        output_bytes(output, report->command_line.items[i],
                     strlen(report->command_line.items[i]) + 1);
    if (report->command_line.count > 0)
        output_end_stream(output, MD_LINUX_COMMAND_LINE, stream);

    stream = output->position;
    for (size_t i = 0; i < report->environment.count; i++) {
        const struct report_pair *variable = &report->environment.items[i];
        output_bytes(output, variable->key, strlen(variable->key));
        output_bytes(output, "=", 1);
        output_bytes(output, variable->value, strlen(variable->value) + 1);
    }
    if (report->environment.count > 0)
        output_end_stream(output, MD_LINUX_ENVIRONMENT, stream);
}

void minidump_write_context(struct minidump_output *output, const struct report *report)
{
    write_context_records(output, report);
    write_crashpad_info(output, report);
    write_command_line_and_environment(output, report);
}
