#include "uploader/queue/preview.h"

#include "base/utf8.h"
#include "store/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void print_safely(FILE *out, const char *text)
{
    for (size_t size; *text; text += size) {
        char shown_bytes[4 * TEXT_PRINTABLE_GROWTH + 1];
        struct text shown = TEXT_IN(shown_bytes);
        utf8_decode(text, strnlen(text, 4), &size);
        text_append_printable(&shown, text, size);
        fputs(shown_bytes, out);
    }
}

static void print_line(FILE *out, const char *name, const char *key, const char *value)
{
    fprintf(out, "    %s: ", name);
    if (key) {
        print_safely(out, key);
        fputs(" = ", out);
    }
    print_safely(out, value);
    fputc('\n', out);
}

static void print_text(FILE *out, const char *name, const char *text)
{
    if (*text)
        print_line(out, name, NULL, text);
}

static void print_part(void *out, const char *name, const char *text, size_t size)
{
    if (text)
        print_text(out, name, text);
    else
        fprintf(out, "    %s: a file of %zu bytes\n", name, size);
}

static void describe_threads(FILE *out, const struct report *report)
{
    for (size_t i = 0; i < report->thread_count; i++) {
        const struct report_thread *thread = &report->threads[i];
        fprintf(out, "    thread %" PRIu32 " \"", thread->tid);
        print_safely(out, thread->name);
        fprintf(out, "\": %" PRIu32 " frames, %d registers, %" PRIu64 " bytes of stack\n",
                thread->stack.count, __builtin_popcountll(thread->registers.known),
                range_size(thread->stack_memory));
    }
    uint64_t total = 0;
    for (size_t i = 0; i < report->memory_count; i++)
        total += range_size(report->memory[i].range);
    fprintf(out, "    memory: %" PRIu64 " bytes in all\n", total);
}

static void describe_files(FILE *out, const struct report *report)
{
    for (size_t i = 0; i < report->module_count; i++)
        print_text(out, "module", report->modules[i].path);
    fprintf(out, "    memory map: %zu entries\n", report->mapping_count);
    const char *previous = "";
    for (size_t i = 0; i < report->mapping_count; i++) {
        const struct report_mapping *mapping = &report->mappings[i];
        if (mapping->path[0] == '/' && strcmp(mapping->path, previous) != 0 &&
            !report_find_module(report, mapping->range.start))
            print_text(out, "name of a mapped file", previous = mapping->path);
    }
    for (size_t i = 0; i < report->attachment_count; i++) {
        char size[32];
        text_print(size, sizeof size, "%zu bytes", report->attachments[i].size);
        print_line(out, "attachment", report->attachments[i].name, size);
    }
}

static void describe_pairs(FILE *out, const char *name, struct report_pairs pairs)
{
    for (size_t i = 0; i < pairs.count; i++)
        print_line(out, name, pairs.items[i].key, pairs.items[i].value);
}

static void describe_texts(FILE *out, const struct report *report)
{
    const struct report_pair texts[] = {
        {"product", report->product},
        {"version", report->version},
        {"CPU", report->cpu_model},
        {"kernel", report->kernel},
        {"distribution", report->distribution},
        {"reason", report->reason},
        {"abort message", report->abort_message},
        {"exception", report->exception_type},
        {"exception message", report->exception_what},
    };
    for (size_t i = 0; i < COUNT(texts); i++)
        print_text(out, texts[i].key, texts[i].value);
    describe_pairs(out, "annotation", report->annotations);
    for (size_t i = 0; i < report->breadcrumb_count; i++)
        print_line(out, "breadcrumb", report->breadcrumbs[i].category,
                   report->breadcrumbs[i].message);
    for (size_t i = 0; i < report->command_line.count; i++)
        print_text(out, "argument", report->command_line.items[i]);
    describe_pairs(out, "variable", report->environment);
    for (size_t i = 0; i < report->omissions.count; i++)
        print_text(out, "note", report->omissions.items[i]);
    if (report->is_foreign)
        print_text(out, "note", "Another tool wrote this dump; it may hold more than is listed.");
}

static void describe_request(FILE *out, const struct session *session,
                             const struct request *request)
{
    fprintf(out, "  in a %s to %s (%s), %" PRIu64 " bytes of %s%s\n", request->method,
            session->server.name, session->protocol->name, request->size, request->content_type,
            request->gzipped ? ", gzipped" : "");
    fputs("  where the minidump holds\n", out);
    describe_texts(out, request->outgoing->report);
    describe_threads(out, request->outgoing->report);
    describe_files(out, request->outgoing->report);
}

static bool save_body(const struct request *request, const char *directory,
                      struct faultline_error *error)
{
    char path[PATH_MAX];
    struct file_view body;
    if (!text_print(path, sizeof path, "%s/%s.%s", directory, request->outgoing->report->id,
                    request->gzipped ? "gz" : "zip"))
        return error_set(error, FAULTLINE_ERROR_LIMIT, "the path %s is too long", directory);
    if (!file_make_directories(directory, error) ||
        !file_map_descriptor(request->body, path, &body, error))
        return false;
    bool saved = store_write_file(path, body.bytes, body.size, 0, error);
    file_unmap(&body);
    return saved;
}

static bool write_preview(FILE *out, const struct session *session,
                          const struct outgoing_report *outgoing, struct faultline_error *error)
{
    const char *save_directory = session->options.save_directory;
    struct request_observer observer = {print_part, out};
    struct request request;
    bool built =
        request_build(&request, outgoing, session->protocol->write_request, &observer, error) &&
        (!save_directory || save_body(&request, save_directory, error));
    if (built)
        describe_request(out, session, &request);
    request_release(&request);
    return built && (!ferror(out) || error_out_of_memory(error));
}

char *preview_request(const struct session *session, const struct outgoing_report *outgoing,
                      struct faultline_error *error)
{
    char *lines = NULL;
    size_t size;
    FILE *out = open_memstream(&lines, &size);
    bool written = out && write_preview(out, session, outgoing, error);
    if (!out || fclose(out) != 0 || !lines)
        written = error_out_of_memory(error);
    if (written)
        return lines;
    free(lines);
    return NULL;
}
