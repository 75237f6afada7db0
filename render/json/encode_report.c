#include "render/json/encode.h"

#include "analysis/resolver.h"
#include "render/render.h"
#include "report/maps.h"
#include "symbolizer/demangle.h"

#include <signal.h>

static json_t *encode_strings(const char *const *items, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        array = encode_append(array, encode_text(items[i]));
    return array;
}

static json_t *encode_pairs(const struct report_pairs *pairs)
{
    json_t *object = json_object();
    for (size_t i = 0; i < pairs->count; i++) {
        json_t *key = encode_text(pairs->items[i].key);
        object = encode_put(object, json_string_value(key), encode_text(pairs->items[i].value));
        json_decref(key);
    }
    return object;
}

static json_t *encode_signal(const struct report *report, bool frames_only)
{
    const struct report_signal *signal = &report->signal;
    static const char *const accesses[] = {NULL, "read", "write", "execute"};
    if (signal->number == 0)
        return json_null();
    json_t *item = encode_put(json_object(), "number", json_integer(signal->number));
    item = encode_put(item, "name", encode_text(report_signal_name(signal->number)));
    item =
        encode_put(item, "address",
                   frames_only && signal->address == UINT64_MAX ? json_null()
                                                                : encode_address(signal->address));
    item = encode_put(item, "code", json_integer(signal->code));
    item = encode_put(item, "code_name", encode_text(view_signal_code_name(report)));
    item =
        encode_put(item, "access",
                   encode_text(signal->access <= ACCESS_EXECUTE ? accesses[signal->access] : NULL));
    if (view_signal_has_sender(signal)) {
        item = encode_put(item, "sender_pid", json_integer(signal->sender_pid));
        item = encode_put(item, "sender_uid", json_integer(signal->sender_uid));
    }
    if (signal->number == SIGSYS && signal->syscall_arch != 0)
        item = encode_put(item, "syscall", json_integer(signal->syscall));
    return item;
}

static json_t *encode_diagnosis(const struct diagnosis *diagnosis)
{
    json_t *item = encode_put(json_object(), "kind", encode_text(diagnosis->kind));
    item = encode_put(item, "message", encode_text(diagnosis->message));
    return encode_put(item, "evidence",
                      encode_strings(diagnosis->evidence, diagnosis->evidence_count));
}

static json_t *encode_exception(const struct report *report)
{
    if (!report->exception_type[0])
        return json_null();
    json_t *item = encode_put(json_object(), "type",
                              encode_text(demangle_type(report->arena, report->exception_type)));
    return encode_put(item, "what", encode_optional_text(report->exception_what));
}

static json_t *encode_heap_error(const struct heap_error *error, bool frames_only)
{
    if (error->kind == HEAP_NO_ERROR)
        return json_null();
    json_t *item =
        encode_put(json_object(), "address",
                   error->block && !frames_only ? encode_address(error->block) : json_null());
    item = encode_put(item, "size",
                      error->is_guarded ? json_integer((json_int_t)error->size) : json_null());
    item = encode_put(item, "offset", json_integer(error->offset));
    return encode_put(item, "went_on", json_boolean(error->went_on));
}

static json_t *encode_system(const struct report *report)
{
    json_t *item = encode_put(json_object(), "kernel", encode_optional_text(report->kernel));
    item = encode_put(item, "distribution", encode_optional_text(report->distribution));
    item = encode_put(item, "cpu_model", encode_optional_text(report->cpu_model));
    return encode_put(item, "cpu_count", encode_optional_number(report->cpu_count));
}

static json_t *encode_breadcrumbs(const struct report *report)
{
    json_t *array = json_array();
    for (size_t i = 0; i < report->breadcrumb_count; i++) {
        const struct report_breadcrumb *crumb = &report->breadcrumbs[i];
        json_t *item = encode_put(json_object(), "time", encode_time(crumb->time));
        item = encode_put(item, "category", encode_text(crumb->category));
        array = encode_append(array, encode_put(item, "message", encode_text(crumb->message)));
    }
    return array;
}

static json_t *encode_attachments(const struct report *report)
{
    json_t *array = json_array();
    for (size_t i = 0; i < report->attachment_count; i++) {
        const struct report_attachment *attachment = &report->attachments[i];
        json_t *item = encode_put(json_object(), "name", encode_text(attachment->name));
        item = encode_put(item, "size", json_integer((json_int_t)attachment->size));
        item = encode_put(item, "address",
                          attachment->address ? encode_address(attachment->address) : json_null());
        array = encode_append(array, item);
    }
    return array;
}

static json_t *encode_region(struct range range, const char *path, bool deleted)
{
    json_t *item = encode_put(json_object(), "path", encode_optional_text(path));
    item = encode_put(item, "start", encode_address(range.start));
    item = encode_put(item, "end", encode_address(range.end));
    return encode_put(item, "deleted", json_boolean(deleted));
}

static json_t *encode_modules(const struct analysis *analysis)
{
    json_t *array = json_array();
    for (size_t i = 0; i < analysis->report->module_count; i++) {
        const struct report_module *module = &analysis->report->modules[i];
        json_t *item = encode_region(module->range, module->path, module->deleted);
        item = encode_put(item, "build_id", encode_optional_text(view_build_id(module).hex));
        item = encode_put(item, "executable", json_boolean(module->is_executable));
        item = encode_put(item, "missing_symbols",
                          encode_text(analysis->resolver->modules[i].problem));
        array = encode_append(array, item);
    }
    return array;
}

static json_t *encode_memory_map(const struct report *report)
{
    json_t *array = json_array();
    for (size_t i = 0; i < report->mapping_count; i++) {
        const struct report_mapping *mapping = &report->mappings[i];
        json_t *item = encode_region(mapping->range, mapping->path, mapping->deleted);
        item = encode_put(item, "permissions", encode_text(maps_format_permissions(mapping).text));
        array = encode_append(array, encode_put(item, "offset", encode_address(mapping->offset)));
    }
    return array;
}

static json_t *encode_threads(const struct analysis *analysis, const struct view_options *view)
{
    json_t *array = json_array();
    for (size_t i = 0; array && i < analysis->report->thread_count; i++)
        array = encode_append(array, encode_thread(analysis, view, &analysis->threads[i]));
    return array;
}

static json_t *put_identity(json_t *root, const struct report *report)
{
    root = encode_put(root, "json_version", json_integer(ENCODE_VERSION));
    root = encode_put(root, "id", encode_text(report->id));
    root = encode_put(root, "kind", encode_text(report_kind_name(report->kind)));
    root = encode_put(root, "time", encode_time(report->time));
    root = encode_put(root, "product", encode_text(report->product));
    root = encode_put(root, "version", encode_optional_text(report->version));
    root = encode_put(root, "pid", encode_optional_number(report->pid));
    return encode_put(root, "cpu", encode_text(report->cpu_name));
}

static json_t *put_cause(json_t *root, const struct analysis *analysis)
{
    const struct report *report = analysis->report;
    root = encode_put(root, "signal", encode_signal(report, analysis->options.frames_only));
    root = encode_put(root, "diagnosis", encode_diagnosis(&analysis->diagnosis));
    root = encode_put(root, "title", encode_text(analysis->title));
    root = encode_put(root, "signature", encode_text(analysis->signature));
    root = encode_put(root, "call_path", encode_optional_text(analysis->call_path));
    root = encode_put(root, "reason", encode_optional_text(report->reason));
    root = encode_put(root, "abort_message", encode_optional_text(report->abort_message));
    root = encode_put(root, "heap_error",
                      encode_heap_error(&report->heap_error, analysis->options.frames_only));
    return encode_put(root, "exception", encode_exception(report));
}

static json_t *put_context(json_t *root, const struct report *report)
{
    root = encode_put(root, "annotations", encode_pairs(&report->annotations));
    root = encode_put(root, "breadcrumbs", encode_breadcrumbs(report));
    root = encode_put(root, "attachments", encode_attachments(report));
    root = encode_put(root, "command_line",
                      encode_strings(report->command_line.items, report->command_line.count));
    root = encode_put(root, "environment", encode_pairs(&report->environment));
    root = encode_put(root, "system", encode_system(report));
    root = encode_put(root, "limits", encode_pairs(&report->limits));
    root = encode_put(root, "descriptor_count", encode_optional_number(report->descriptor_count));
    root = encode_put(root, "resident_bytes",
                      report->resident_size
                          ? json_integer((json_int_t)(report->resident_size & INT64_MAX))
                          : json_null());
    return encode_put(root, "destination", encode_optional_text(report->destination));
}

static json_t *encode_before_threads(const struct analysis *analysis)
{
    return put_cause(put_identity(json_object(), analysis->report), analysis);
}

/* Encoding the threads finds out what is missing for some modules, so this must follow it. */
static json_t *put_after_threads(json_t *root, const struct analysis *analysis,
                                 const struct view_options *view)
{
    const struct report *report = analysis->report;
    root = encode_put(root, "related_stacks", encode_related_stacks(analysis, view));
    root = put_context(root, report);
    root = encode_put(root, "modules", encode_modules(analysis));
    if (view->full)
        root = encode_put(root, "memory_map", encode_memory_map(report));
    root = encode_put(root, "omissions",
                      encode_strings(report->omissions.items, report->omissions.count));
    root = encode_put(root, "damage", encode_strings(report->damage.items, report->damage.count));
    root = encode_put(root, "dropped_reports", json_integer((json_int_t)view->dropped));
    if (!report->arena->exhausted)
        return root;
    json_decref(root);
    return NULL;
}

json_t *encode_report(const struct analysis *analysis, const struct view_options *view)
{
    json_t *root = encode_before_threads(analysis);
    root = encode_put(root, "threads", encode_threads(analysis, view));
    return put_after_threads(root, analysis, view);
}

struct viewed_analysis {
    const struct analysis *analysis;
    const struct view_options *view;
};

static json_t *encode_thread_at(const void *context, size_t index)
{
    const struct viewed_analysis *viewed = context;
    return encode_thread(viewed->analysis, viewed->view, &viewed->analysis->threads[index]);
}

bool render_json(const struct analysis *analysis, const struct view_options *view, FILE *out,
                 struct faultline_error *error)
{
    struct printer printer = {out};
    struct encode_stream stream = {&printer};
    encode_stream_members(&stream, encode_before_threads(analysis));
    encode_stream_array(&stream, "threads", analysis->report->thread_count, encode_thread_at,
                        &(struct viewed_analysis){analysis, view});
    encode_stream_members(&stream, put_after_threads(json_object(), analysis, view));
    encode_stream_end(&stream);
    return printer_finish(&printer, error);
}
