#include "uploader/protocols/reply.h"

#include "base/macros.h"
#include "base/text.h"

#include <jansson.h>
#include <string.h>

#define BLANKS " \t\r\n"
enum { DEFAULT_PAUSE_SECONDS = 60 };

static const char *body_start(const struct reply *reply)
{
    return reply->body + strspn(reply->body, BLANKS);
}

static void append_words(struct text *text, const char *words)
{
    while (*words) {
        size_t length = strcspn(words, BLANKS);
        text_append(text, words, length);
        words += length + strspn(words + length, BLANKS);
        if (*words)
            text_append_string(text, " ");
    }
}

static enum reply_result_kind kind_of_status(long status)
{
    switch (status) {
    case 413:
        return REPLY_TOO_LARGE;
    case 408: /* Request Timeout */
    case 425: /* Too Early */
        return REPLY_FAILED;
    case 401: /* Unauthorized */
    case 403: /* Forbidden */
    case 404: /* Not Found */
    case 405: /* Method Not Allowed */
    case 407: /* Proxy Authentication Required */
    case 429: /* Too Many Requests */
        return REPLY_SERVER_DOWN;
    default:
        return status / 100 == 2   ? REPLY_ACCEPTED
               : status / 100 == 3 ? REPLY_SERVER_DOWN
               : status / 100 == 4 ? REPLY_REJECTED
                                   : REPLY_FAILED;
    }
}

static void explain(const struct reply *reply, enum reply_result_kind kind,
                    struct reply_result *result)
{
    struct text text = TEXT_IN(result->text);
    const char *body = body_start(reply);
    result->kind = kind;
    text_format(&text, "HTTP %ld", reply->status);
    if (reply->status / 100 == 3) {
        text_append_string(&text, ", a redirect: give the final URL");
    } else if (*body && *body != '<') {
        text_append_string(&text, ": ");
        append_words(&text, body);
    }
}

void reply_interpret(const struct reply *reply, reply_interpreter *refine,
                     struct reply_result *result)
{
    *result = (struct reply_result){.kind = kind_of_status(reply->status)};
    if (result->kind != REPLY_ACCEPTED) {
        explain(reply, result->kind, result);
        result->pause = reply->retry_after;
    }
    if (reply->status == 429 && !reply->has_retry_after)
        result->pause = DEFAULT_PAUSE_SECONDS;
    refine(reply, result);
    result->pause = MIN(result->pause, REPLY_PAUSE_LIMIT);
    if (result->pause > 0 && result->kind != REPLY_ACCEPTED)
        result->kind = REPLY_SERVER_DOWN;
}

static bool is_non_empty(const json_t *value)
{
    return json_is_true(value) || json_string_length(value) > 0 || json_object_size(value) > 0 ||
           json_array_size(value) > 0;
}

static bool means_failure(const json_t *value)
{
    const char *word = json_string_value(value);
    return json_is_false(value) ||
           (word && (strcasecmp(word, "error") == 0 || strncasecmp(word, "fail", 4) == 0));
}

static bool reports_error(const json_t *json)
{
    static const char *const outcome_keys[] = {"status", "success", "ok", "result", "response"};
    for (size_t i = 0; i < COUNT(outcome_keys); i++)
        if (means_failure(json_object_get(json, outcome_keys[i])))
            return true;
    return is_non_empty(json_object_get(json, "error")) ||
           is_non_empty(json_object_get(json, "errors"));
}

static void parse_json_body(const struct reply *reply, struct reply_result *result)
{
    static const char *const id_keys[] = {"id", "_rxid", "crash_id"};
    json_t *json = json_loads(reply->body, 0, NULL);
    for (size_t i = 0; i < COUNT(id_keys); i++) {
        const json_t *id = json_object_get(json, id_keys[i]);
        if (json_is_string(id))
            text_print(result->text, sizeof result->text, "%s", json_string_value(id));
        else if (json_is_integer(id))
            text_print(result->text, sizeof result->text, "%lld", json_integer_value(id));
    }
    /* An error with a server's stack trace is longer than what is kept of a reply. */
    if (json ? reports_error(json) : strstr(reply->body, "\"error") != NULL)
        explain(reply, REPLY_REJECTED, result);
    json_decref(json);
}

void reply_parse_body(const struct reply *reply, struct reply_result *result)
{
    const char *body = body_start(reply), *labelled = strstr(body, "CrashID=");
    if (result->kind != REPLY_ACCEPTED || *body == '<')
        return;
    const char *id = labelled ? strchr(labelled, '=') + 1 : body;
    if (*body == '{')
        parse_json_body(reply, result);
    else if (strstr(body, "Discarded="))
        explain(reply, REPLY_REJECTED, result);
    else
        text_print(result->text, sizeof result->text, "%.*s", (int)strcspn(id, "\r\n"), id);
}

static bool is_web_page(const char *body)
{
    static const char *const tags[] = {"<!doctype html", "<html",   "<head", "<body",
                                       "<meta",          "<script", "<h1"};
    for (size_t i = 0; i < COUNT(tags); i++)
        if (strcasestr(body, tags[i]))
            return true;
    return false;
}

void reply_reject_web_page(const struct reply *reply, struct reply_result *result)
{
    if (result->kind != REPLY_ACCEPTED || !is_web_page(reply->body))
        return;
    result->kind = REPLY_SERVER_DOWN;
    text_print(result->text, sizeof result->text, "HTTP %ld, but with a web page and no report id",
               reply->status);
}
