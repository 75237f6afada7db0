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

static void add_attachment(struct request *request, const char *name, struct file_view content)
{
    add_file(request, "event.attachment", name, content);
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

/* Sentry walks a minidump itself and then ignores the event's stacks. Where no memory is left for
 * it to walk, the event has the frames and the dump is an ordinary attachment. */
static void write_request(struct request *request)
{
    const struct report *report = request->outgoing->report;
    bool walkable = report->memory_count > 0;
    char *event = sentry_event_write(report, !walkable);
    text_print(request->content_type, sizeof request->content_type,
               "application/x-sentry-envelope");
    add_header(request);
    request_print(request, "{\"type\":\"event\",\"length\":%zu}\n", event ? strlen(event) : 0);
    request_add_text(request, "event", event);
    request_print(request, "\n");
    free(event);
    add_file(request, walkable ? "event.minidump" : "event.attachment", "minidump.dmp",
             request->outgoing->dump);
    request_add_attachments(request, add_attachment);
}

static bool concerns_crashes(char *categories)
{
    if (!categories || !*categories)
        return true;
    for (const char *name; (name = strsep(&categories, ";"));)
        if (strcmp(name, "error") == 0 || strcmp(name, "default") == 0 ||
            strncmp(name, "attachment", strlen("attachment")) == 0)
            return true;
    return false;
}

/* The header is a list of SECONDS:CATEGORY;CATEGORY:SCOPE, and seconds may have a fraction. */
static uint64_t longest_rate_limit(const char *header)
{
    char copy[REPLY_HEADER_LIMIT], *rest = copy;
    uint64_t longest = 0, seconds;
    text_print(copy, sizeof copy, "%s", header);
    for (char *limit; (limit = strsep(&rest, ","));) {
        const char *number = strsep(&limit, ":");
        number += strspn(number, " \t");
        if (text_parse_number(&number, number + strlen(number), 10, &seconds) &&
            concerns_crashes(strsep(&limit, ":")))
            longest = MAX(longest, MIN(seconds, REPLY_PAUSE_LIMIT) + (*number == '.'));
    }
    return longest;
}

static void interpret_reply(const struct reply *reply, struct reply_result *result)
{
    uint64_t limit = longest_rate_limit(reply->rate_limits);
    if (limit > 0)
        result->pause = limit;
    reply_reject_web_page(reply, result);
    reply_parse_body(reply, result);
}

const struct protocol protocol_sentry = {
    .name = "sentry",
    .recognize = recognize,
    .configure = configure,
    .write_request = write_request,
    .interpret_reply = interpret_reply,
};
