/* An envelope to the project that a DSN names: SCHEME://KEY@HOST[/PATH]/PROJECT. */
#include "uploader/protocols/protocol.h"

#include "uploader/protocols/sentry_event.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Returns where the path's last part starts, if that is a number. */
static const char *find_project(const char *path)
{
    const char *end = path + strlen(path);
    if (end > path && end[-1] == '/')
        end--;
    const char *start = end;
    while (start > path && start[-1] >= '0' && start[-1] <= '9')
        start--;
    return start < end && start > path && start[-1] == '/' ? start : NULL;
}

static bool recognize(const struct server_url *url)
{
    return url->user && !url->query && find_project(url->path) && strcmp(url->scheme, "s3") != 0;
}

static bool configure(struct server *server, struct faultline_error *error)
{
    const struct server_url *url = &server->url;
    const char *project = find_project(url->path);
    if (!url->user || !project)
        return error_set(error, FAULTLINE_ERROR_ARGUMENT,
                         "sentry needs a DSN, such as https://KEY@HOST/PROJECT");
    server->endpoint =
        server_format(server, "%s%.*sapi/%.*s/envelope/", server_origin(server),
                      (int)(project - url->path), url->path, (int)strcspn(project, "/"), project);
    server->secret_header =
        server_format(server,
                      "X-Sentry-Auth: Sentry sentry_version=7, "
                      "sentry_client=faultline/" FAULTLINE_VERSION ", sentry_key=%s",
                      url->user);
    return server_add_credential(server, url->user, "the DSN's key", error);
}

/* The name needs no escaping: it is one of ours, or name_make_safe() has seen it. */
static void add_file(struct request *request, const char *type, const char *name,
                     struct file_view content)
{
    request_print(request,
                  "{\"type\":\"attachment\",\"length\":%zu,\"filename\":\"%s\","
                  "\"attachment_type\":\"%s\"}\n",
                  content.size, name, type);
    request_add_file(request, name, content);
    request_print(request, "\n");
}

static void add_attachments(struct request *request, const struct report *report)
{
    for (size_t i = 0; i < named_attachment_count(report); i++) {
        char name[NAME_SIZE];
        name_attachment(name, report, i);
        add_file(request, "event.attachment", name,
                 (struct file_view){report->attachments[i].bytes, report->attachments[i].size});
    }
}

static void add_header(struct request *request)
{
    char sent_at[32];
    time_t now = time(NULL);
    struct tm date;
    strftime(sent_at, sizeof sent_at, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &date));
    request_print(request, "{\"event_id\":\"%s\",\"sent_at\":\"%s\"}\n",
                  request->outgoing->report->id, sent_at);
}

/* Sentry walks a minidump itself, ignores the event's stacks, and calls the result an unhandled
 * crash. So where that would be wrong, would lose the related stacks, or has no memory to walk, the
 * event has the frames and the dump is an ordinary attachment. */
static void write_request(struct request *request)
{
    const struct report *report = request->outgoing->report;
    bool sentry_walks =
        report->memory_count > 0 && report->kind == REPORT_CRASH && !report_has_related(report);
    char *event = sentry_event_write(report, !sentry_walks);
    text_print(request->content_type, sizeof request->content_type,
               "application/x-sentry-envelope");
    add_header(request);
    request_print(request, "{\"type\":\"event\",\"length\":%zu}\n", event ? strlen(event) : 0);
    request_add_text(request, "event", event);
    request_print(request, "\n");
    free(event);
    add_file(request, sentry_walks ? "event.minidump" : "event.attachment", "minidump.dmp",
             request->outgoing->dump);
    add_attachments(request, report);
}

struct rate_limits {
    uint64_t events, attachments; /* seconds */
};

/* No category means all of them. */
static void add_rate_limit(struct rate_limits *limits, uint64_t seconds, char *categories)
{
    if (!categories || !*categories)
        limits->events = MAX(limits->events, seconds);
    for (const char *name; (name = strsep(&categories, ";"));) {
        if (strcmp(name, "error") == 0 || strcmp(name, "default") == 0)
            limits->events = MAX(limits->events, seconds);
        else if (strncmp(name, "attachment", strlen("attachment")) == 0)
            limits->attachments = MAX(limits->attachments, seconds);
    }
}

/* The header is a list of SECONDS:CATEGORY;CATEGORY:SCOPE, and seconds may have a fraction. */
static struct rate_limits parse_rate_limits(const char *header)
{
    char copy[REPLY_HEADER_LIMIT], *rest = copy;
    struct rate_limits limits = {0};
    text_print(copy, sizeof copy, "%s", header);
    for (char *limit; (limit = strsep(&rest, ","));) {
        const char *number = strsep(&limit, ":");
        number += strspn(number, " \t");
        uint64_t seconds;
        if (text_parse_number(&number, number + strlen(number), 10, &seconds))
            add_rate_limit(&limits, MIN(seconds, REPLY_PAUSE_LIMIT) + (*number == '.'),
                           strsep(&limit, ":"));
    }
    return limits;
}

static void interpret_reply(const struct reply *reply, struct reply_result *result)
{
    struct rate_limits limits = parse_rate_limits(reply->rate_limits);
    if (limits.events > 0 || limits.attachments > 0)
        result->pause = MAX(limits.events, limits.attachments);
    reply_reject_web_page(reply, result);
    reply_parse_body(reply, result);
    /* Relay answers this after it has accepted the event, and would drop a second copy. */
    if (reply->status == 429 && limits.attachments > 0 && limits.events == 0)
        *result = (struct reply_result){REPLY_ACCEPTED, result->pause};
    /* Older versions of Relay answer 400 where newer ones answer 413. */
    if (reply->status == 400 &&
        (strstr(reply->body, "size limit") || strstr(reply->body, "length limit")))
        result->kind = REPLY_TOO_LARGE;
}

const struct protocol protocol_sentry = {
    .name = "sentry",
    .recognize = recognize,
    .configure = configure,
    .write_request = write_request,
    .interpret_reply = interpret_reply,
};
