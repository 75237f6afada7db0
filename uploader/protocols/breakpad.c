/* A gzipped multipart form, as Breakpad and Crashpad send it. */
#include "uploader/protocols/protocol.h"

#include "report/form.h"

#include <string.h>

#define CONTENT_TYPE "multipart/form-data; boundary="

/* Breakpad's own names, then BugSplat's, then Socorro's. */
static const char *const product_fields[] = {"prod", "product", "ProductName"};
static const char *const version_fields[] = {"ver", "version", "Version"};

/* Antenna refuses a form with one of the first four; the others would replace what we send. */
static const char *const reserved_fields[] = {
    "uuid",  "raw_crash",     "processed_crash",  "dump_names",
    "extra", FORM_DUMP_FIELD, FORM_RESOLVED_FIELD};

static const char *boundary_of(const struct request *request)
{
    return request->content_type + strlen(CONTENT_TYPE);
}

/* A crashed process cannot have guessed it. */
static void choose_boundary(struct request *request)
{
    struct report source;
    report_init(&source, NULL);
    report_generate_id(&source);
    text_print(request->content_type, sizeof request->content_type, CONTENT_TYPE "faultline%s",
               source.id);
}

static void add_field(struct request *request, const char *name, const char *value)
{
    request_print(request, "--%s\r\nContent-Disposition: form-data; name=\"%s\"\r\n\r\n",
                  boundary_of(request), name);
    request_add_text(request, name, name_valid_utf8(request->outgoing->report->arena, value));
    request_print(request, "\r\n");
}

/* Always as octet-stream: Antenna takes a part typed as JSON for the annotations. */
static void add_file(struct request *request, const char *field, const char *name,
                     struct file_view content)
{
    request_print(request,
                  "--%s\r\nContent-Disposition: form-data; name=\"%s\"; filename=\"%s\"\r\n"
                  "Content-Type: application/octet-stream\r\n\r\n",
                  boundary_of(request), field, name);
    request_add_file(request, field, content);
    request_print(request, "\r\n");
}

/* Antenna stores a file under the first 30 letters, digits and underscores of its field's name. */
struct antenna_key {
    char text[30 + 1];
};

/* Sets keys[index], and returns whether it differs from all before it. */
static bool set_unique_key(struct antenna_key *keys, size_t index, const char *field)
{
    struct text key = TEXT_IN(keys[index].text);
    for (; *field; field++)
        if (strchr("_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", *field))
            text_append(&key, field, 1);
    for (size_t i = 0; i < index; i++)
        if (strcmp(keys[i].text, keys[index].text) == 0)
            return false;
    return true;
}

static void add_attachments(struct request *request, const struct report *report)
{
    struct antenna_key keys[NAMED_ATTACHMENT_LIMIT];
    for (size_t i = 0; i < named_attachment_count(report); i++) {
        char name[NAME_SIZE], field[2 * NAME_SIZE];
        name_attachment(name, report, i);
        text_print(field, sizeof field, "attachment_%s", name);
        for (size_t number = i + 1; !set_unique_key(keys, i, field); number++)
            text_print(field, sizeof field, "attachment_%zu_%s", number, name);
        add_file(request, field, name,
                 (struct file_view){report->attachments[i].bytes, report->attachments[i].size});
    }
}

static bool is_listed(const char *name, const char *const *list, size_t count)
{
    while (count > 0)
        if (strcmp(name, list[--count]) == 0)
            return true;
    return false;
}

static void add_annotation(struct request *request, struct report_pair annotation)
{
    char name[NAME_SIZE], field[2 * NAME_SIZE];
    name_make_safe(name, annotation.key);
    bool taken = is_listed(name, reserved_fields, COUNT(reserved_fields)) ||
                 is_listed(name, product_fields, COUNT(product_fields)) ||
                 is_listed(name, version_fields, COUNT(version_fields));
    text_print(field, sizeof field, "%s%s", taken ? "annotation_" : "", name);
    add_field(request, field, annotation.value);
}

/* Servers count users by `guid`. We keep no id for a user, but an application may. */
static void add_annotations(struct request *request, const struct report *report)
{
    bool has_guid = false;
    for (size_t i = 0; i < report->annotations.count; i++) {
        has_guid |= strcmp(report->annotations.items[i].key, FORM_USER_FIELD) == 0;
        add_annotation(request, report->annotations.items[i]);
    }
    if (!has_guid)
        add_field(request, FORM_USER_FIELD, report->id);
}

static void write_request(struct request *request)
{
    const struct report *report = request->outgoing->report;
    choose_boundary(request);
    for (size_t i = 0; i < COUNT(product_fields); i++) {
        add_field(request, product_fields[i], *report->product ? report->product : "unknown");
        add_field(request, version_fields[i], *report->version ? report->version : "unknown");
    }
    add_annotations(request, report);
    char dump_name[NAME_SIZE];
    text_print(dump_name, sizeof dump_name, "%s.dmp", report->id);
    add_file(request, FORM_DUMP_FIELD, dump_name, request->outgoing->dump);
    struct file_view resolved = request->outgoing->resolved;
    if (resolved.size > 0)
        add_file(request, FORM_RESOLVED_FIELD, "report.resolved", resolved);
    add_attachments(request, report);
    request_print(request, "--%s--\r\n", boundary_of(request));
}

static void interpret_reply(const struct reply *reply, struct reply_result *result)
{
    reply_reject_web_page(reply, result);
    reply_parse_body(reply, result);
}

const struct protocol protocol_breakpad = {
    .name = "breakpad",
    .configure = server_use_plain_url,
    .write_request = write_request,
    .interpret_reply = interpret_reply,
};
