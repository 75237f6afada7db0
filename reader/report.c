#include <faultline/reports.h>

#include "base/macros.h"
#include "base/text.h"
#include "render/json/encode.h"
#include "store/load.h"

#include <stdlib.h>
#include <string.h>

struct thread_copy {
    struct faultline_thread thread;
    struct faultline_frame *frames;
};

struct faultline_report {
    struct report *report;
    struct thread_copy *threads;
    json_t *document;
    json_t *texts; /* by pointer: the JSON of the values that were asked for and are not strings */
    /* Where faultline_report_key() last was, so that going through an object is one pass. */
    struct last_key {
        const json_t *object;
        void *member;
        size_t index;
    } last_key;
};

static struct faultline_frame copy_frame(const struct analysis_frame *frame, const json_t *encoded)
{
    uint64_t pc = frame->machine->pc;
    return (struct faultline_frame){
        .pc = pc,
        .offset = frame->module ? pc - frame->module->range.start : 0,
        .module = json_string_value(json_object_get(encoded, "module")),
        .function = frame->function,
        .file = frame->file,
        .line = frame->line,
        .trust = frame_trust_name(frame->machine->trust),
        .inlined = frame->inlined,
    };
}

static bool copy_threads(struct faultline_report *reader, const struct analysis *analysis)
{
    struct report *report = reader->report;
    reader->threads = ARENA_ARRAY(report->arena, struct thread_copy, report->thread_count + 1);
    for (size_t t = 0; reader->threads && t < report->thread_count; t++) {
        const struct analysis_thread *from = &analysis->threads[t];
        const json_t *encoded = json_array_get(json_object_get(reader->document, "threads"), t);
        struct thread_copy *to = &reader->threads[t];
        to->thread = (struct faultline_thread){
            from->thread->tid, json_string_value(json_object_get(encoded, "name")),
            from == analysis->crashed_thread, stop_reason_name(from->thread->stack.stop_reason),
            from->frame_count};
        to->frames = ARENA_ARRAY(report->arena, struct faultline_frame, from->frame_count + 1);
        for (size_t i = 0; to->frames && i < from->frame_count; i++)
            to->frames[i] =
                copy_frame(&from->frames[i], json_array_get(json_object_get(encoded, "frames"), i));
    }
    return !report->arena->exhausted;
}

static bool read_report(struct faultline_report *reader, const char *path,
                        const struct faultline_read_options *options, struct faultline_error *error)
{
    struct analysis_options search = {.dump_path = path,
                                      .symbol_paths = options->symbol_paths,
                                      .sysroot = options->sysroot,
                                      .debuginfod = options->debuginfod};
    struct view_options view = {.source = true, .threads = true, .full = options->full};
    reader->report = store_load_report(path, error);
    struct analysis *analysis =
        reader->report ? analysis_create(reader->report, &search, error) : NULL;
    if (!analysis)
        return false;
    reader->texts = json_object();
    reader->document = encode_report(analysis, &view);
    bool done = reader->texts && reader->document && copy_threads(reader, analysis);
    analysis_free(analysis);
    return done || error_out_of_memory(error);
}

struct faultline_report *faultline_report_open(const char *path,
                                               const struct faultline_read_options *options,
                                               struct faultline_error *error)
{
    struct faultline_read_options known = {0};
    if (!path || (options && options->size < sizeof options->size)) {
        error_set(error, FAULTLINE_ERROR_ARGUMENT,
                  path ? "options.size is not set" : "the path is NULL");
        return NULL;
    }
    if (options)
        memcpy(&known, options, MIN(options->size, sizeof known));
    struct faultline_report *reader = calloc(1, sizeof *reader);
    if (reader ? read_report(reader, path, &known, error) : error_out_of_memory(error))
        return reader;
    faultline_report_close(reader);
    return NULL;
}

void faultline_report_close(struct faultline_report *report)
{
    if (!report)
        return;
    json_decref(report->document);
    json_decref(report->texts);
    report_free(report->report);
    free(report);
}

const struct faultline_thread *faultline_report_thread(const struct faultline_report *report,
                                                       size_t thread)
{
    return thread < report->report->thread_count ? &report->threads[thread].thread : NULL;
}

const struct faultline_frame *faultline_report_frame(const struct faultline_report *report,
                                                     size_t thread, size_t frame)
{
    const struct faultline_thread *found = faultline_report_thread(report, thread);
    return found && frame < found->frame_count ? &report->threads[thread].frames[frame] : NULL;
}

const void *faultline_report_attachment(const struct faultline_report *report, size_t index,
                                        size_t *size)
{
    if (index >= report->report->attachment_count)
        return NULL;
    const struct report_attachment *attachment = &report->report->attachments[index];
    *size = attachment->size;
    return attachment->size > 0 ? (const void *)attachment->bytes : "";
}

/* In a pointer's token, "~1" stands for a slash and "~0" for a tilde. */
static char *unescape(char *token)
{
    char *to = token;
    for (const char *from = token; *from; from++) {
        bool escape = from[0] == '~' && (from[1] == '0' || from[1] == '1');
        *to++ = escape ? "~/"[*++from - '0'] : *from;
    }
    *to = '\0';
    return token;
}

static json_t *find_child(const json_t *parent, char *token)
{
    if (!json_is_array(parent))
        return json_object_get(parent, unescape(token));
    const char *at = token, *end = token + strlen(token);
    uint64_t index;
    bool valid =
        text_parse_number(&at, end, 10, &index) && at == end && index < json_array_size(parent);
    return valid ? json_array_get(parent, (size_t)index) : NULL;
}

static json_t *find_value(const struct faultline_report *report, const char *pointer)
{
    char *copy = strdup(pointer), *rest = copy;
    json_t *value = copy && !strsep(&rest, "/")[0] ? report->document : NULL;
    while (value && rest)
        value = find_child(value, strsep(&rest, "/"));
    free(copy);
    return value;
}

const char *faultline_report_get(struct faultline_report *report, const char *pointer)
{
    json_t *value = find_value(report, pointer);
    if (!value || json_is_null(value) || json_is_string(value))
        return json_string_value(value);
    if (!json_object_get(report->texts, pointer)) {
        char *text = encode_to_string(value);
        json_object_set_new_nocheck(report->texts, pointer, json_string_nocheck(text));
        free(text);
    }
    return json_string_value(json_object_get(report->texts, pointer));
}

size_t faultline_report_count(struct faultline_report *report, const char *pointer)
{
    const json_t *value = find_value(report, pointer);
    return json_is_array(value) ? json_array_size(value) : json_object_size(value);
}

const char *faultline_report_key(struct faultline_report *report, const char *pointer, size_t index)
{
    json_t *object = find_value(report, pointer);
    struct last_key *last = &report->last_key;
    if (object != last->object || index < last->index)
        *last = (struct last_key){object, json_object_iter(object)};
    for (; last->member && last->index < index; last->index++)
        last->member = json_object_iter_next(object, last->member);
    return json_object_iter_key(last->member);
}
