#include "collector/analyzer/write_summary.h"

#include "analysis/resolver.h"
#include "base/clock.h"
#include "collector/analyzer/summary.h"
#include "render/view.h"
#include "store/store.h"

#include <jansson.h>
#include <stdlib.h>
#include <sys/stat.h>

#define TERMS_SIZE (128 * KIB) /* the server keeps them in memory */

/* Lines of text, each of which is there once. */
struct terms {
    struct text text;
    uint64_t hashes[SUMMARY_TERM_LIMIT];
    size_t count;
};

static void add_term(struct terms *terms, const char *mark, const char *raw)
{
    if (!raw || !raw[0] || terms->count == SUMMARY_TERM_LIMIT)
        return;
    char buffer[SUMMARY_TERM_SIZE];
    struct text term = TEXT_IN(buffer);
    text_append_string(&term, mark);
    summary_append(&term, raw, SUMMARY_TERM_LENGTH);
    uint64_t hash = text_hash(TEXT_HASH_START, term.bytes, term.length);
    for (size_t i = 0; i < terms->count; i++)
        if (terms->hashes[i] == hash)
            return;
    if (terms->text.length + term.length + 1 < terms->text.capacity) {
        terms->hashes[terms->count++] = hash;
        text_format(&terms->text, "%s\n", buffer);
    }
}

static void add_report_terms(struct terms *terms, const struct analysis *analysis)
{
    const struct report *report = analysis->report;
    const char *const messages[] = {analysis->diagnosis.message, report->abort_message,
                                    report->exception_what, report->reason,
                                    report_signal_name(report->signal.number)};
    for (size_t i = 0; i < COUNT(messages); i++)
        add_term(terms, "", messages[i]);
    for (size_t i = 0; i < report->annotations.count; i++) {
        char pair[2 * SUMMARY_TERM_LENGTH];
        text_print(pair, sizeof pair, "%s=%s", report->annotations.items[i].key,
                   report->annotations.items[i].value);
        add_term(terms, SUMMARY_ANNOTATION_MARK, pair);
    }
    for (size_t i = 0; i < report->attachment_count; i++)
        add_term(terms, "", report->attachments[i].name);
}

/* The crashed thread, and then the stacks that explain its crash. Any may be NULL. */
enum { STACK_COUNT = 1 + RELATED_ROLE_COUNT };
static const struct analysis_thread *stack_at(const struct analysis *analysis, size_t index)
{
    return index == 0 ? analysis->crashed_thread : analysis->related[index - 1];
}

static void add_frame_terms(struct terms *terms, const struct analysis *analysis,
                            const struct analysis_thread *thread)
{
    for (size_t i = 0; thread && i < thread->frame_count; i++) {
        const struct analysis_frame *frame = &thread->frames[i];
        char place[SUMMARY_TERM_SIZE];
        if (!frame->function && !frame->module) /* a bare address differs in every run */
            continue;
        add_term(terms, "", frame_label(analysis->report->arena, frame));
        if (frame->module)
            add_term(terms, "", text_base_name(frame->module->path));
        if (frame->file && text_print(place, sizeof place, "%s:%u", frame->file, frame->line))
            add_term(terms, "", place);
    }
}

static void add_stack_terms(struct terms *terms, const struct analysis *analysis)
{
    add_term(terms, "", analysis->title);
    for (size_t i = 0; i < STACK_COUNT; i++)
        add_frame_terms(terms, analysis, stack_at(analysis, i));
}

static json_t *terms_json(const struct analysis *analysis,
                          void (*add)(struct terms *, const struct analysis *))
{
    static char buffer[TERMS_SIZE];
    struct terms terms = {TEXT_IN(buffer)};
    add(&terms, analysis);
    return json_string(buffer);
}

static json_t *label_json(const char *raw)
{
    char label[SUMMARY_LABEL_SIZE];
    return json_string(summary_label(label, raw));
}

static bool list_modules(json_t *modules, bool *is_listed, const struct analysis *analysis,
                         const struct analysis_thread *thread)
{
    const struct report *report = analysis->report;
    for (size_t i = 0; thread && i < thread->frame_count; i++) {
        const struct report_module *module = thread->frames[i].module;
        if (!module || module->build_id_size == 0 || is_listed[module - report->modules])
            continue;
        is_listed[module - report->modules] = true;
        bool is_missing = analysis->resolver->modules[module - report->modules].problem != NULL;
        if (json_array_append_new(modules, json_pack("{s:s, s:o, s:b}", "build_id",
                                                     view_build_id(module).hex, "name",
                                                     label_json(text_base_name(module->path)),
                                                     "missing", is_missing)))
            return false;
    }
    return true;
}

static json_t *modules_json(const struct analysis *analysis)
{
    const struct report *report = analysis->report;
    bool *is_listed = ARENA_ARRAY(report->arena, bool, report->module_count + 1);
    json_t *modules = is_listed ? json_array() : NULL;
    for (size_t i = 0; modules && i < STACK_COUNT; i++) {
        if (!list_modules(modules, is_listed, analysis, stack_at(analysis, i))) {
            json_decref(modules);
            return NULL;
        }
    }
    return modules;
}

static json_t *stack_json(const struct analysis *analysis)
{
    return json_pack("{s:s, s:o, s:s, s:s, s:b, s:o, s:o}", "signature", analysis->signature,
                     "title", label_json(analysis->title), "call_path", analysis->call_path,
                     "call_path_key", analysis->call_path_key, "is_named",
                     !analysis->culprit || analysis->culprit->function, "terms",
                     terms_json(analysis, add_stack_terms), "modules", modules_json(analysis));
}

bool write_summary(const struct analysis *analysis, FILE *out, struct faultline_error *error)
{
    const struct report *report = analysis->report;
    const char *path = analysis->options.dump_path;
    struct stat status;
    if (stat(path, &status) != 0)
        return error_from_errno(error, "cannot read %s", path);
    json_t *summary = json_pack(
        "{s:o, s:o, s:I, s:I, s:I, s:o, s:o}", "product", label_json(report->product), "version",
        label_json(report->version), "time", (json_int_t)(report->time / SECOND), "arrived",
        (json_int_t)status.st_mtime, "size", (json_int_t)store_report_size(path), "terms",
        terms_json(analysis, add_report_terms), "stack", stack_json(analysis));
    if (!summary)
        return error_out_of_memory(error);
    bool written = json_dumpf(summary, out, JSON_COMPACT) == 0 && putc('\n', out) > 0;
    json_decref(summary);
    return written || error_from_errno(error, "cannot write the summary");
}
