#include "uploader/protocols/reply.h"

#include "uploader/protocols/protocol.h"

#include <jansson.h>
#include <string.h>

#define BLANKS " \t\r\n"
enum { UNSTATED_RATE_LIMIT = 60 };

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

static enum verdict_kind kind_of_status(long status)
{
    switch (status) {
    case 413:
        return VERDICT_TOO_LARGE;
    case 408: /* Request Timeout */
    case 425: /* Too Early */
        return VERDICT_FAILED;
    case 401: /* Unauthorized */
    case 403: /* Forbidden */
    case 404: /* Not Found */
    case 405: /* Method Not Allowed */
    case 407: /* Proxy Authentication Required */
    case 429: /* Too Many Requests */
        return VERDICT_SERVER_DOWN;
    default:
        return status / 100 == 2   ? VERDICT_ACCEPTED
               : status / 100 == 3 ? VERDICT_SERVER_DOWN
               : status / 100 == 4 ? VERDICT_REFUSED
                                   : VERDICT_FAILED;
    }
}

static void explain(const struct reply *reply, enum verdict_kind kind, struct verdict *verdict)
{
    struct text text = TEXT_IN(verdict->text);
    const char *body = body_start(reply);
    verdict->kind = kind;
    text_format(&text, "HTTP %ld", reply->status);
    if (reply->status / 100 == 3) {
        text_append_string(&text, ", a redirect: give the final URL");
    } else if (*body && *body != '<') {
        text_append_string(&text, ": ");
        append_words(&text, body);
    }
}

void reply_judge(const struct reply *reply, const struct protocol *protocol,
                 struct verdict *verdict)
{
    *verdict = (struct verdict){.kind = kind_of_status(reply->status)};
    if (verdict->kind != VERDICT_ACCEPTED) {
        explain(reply, verdict->kind, verdict);
        verdict->delay = reply->retry_after;
    }
    if (reply->status == 429 && !reply->has_retry_after)
        verdict->delay = UNSTATED_RATE_LIMIT;
    protocol->judge(reply, verdict);
    verdict->delay = MIN(verdict->delay, REPLY_DELAY_LIMIT);
    if (verdict->delay > 0 && verdict->kind != VERDICT_ACCEPTED)
        verdict->kind = VERDICT_SERVER_DOWN;
}

static bool is_filled(const json_t *value)
{
    return json_is_true(value) || json_string_length(value) > 0 || json_object_size(value) > 0 ||
           json_array_size(value) > 0;
}

static bool is_denial(const json_t *value)
{
    const char *word = json_string_value(value);
    return json_is_false(value) ||
           (word && (strcasecmp(word, "error") == 0 || strncasecmp(word, "fail", 4) == 0));
}

static bool tells_of_error(const json_t *receipt)
{
    static const char *const outcome_keys[] = {"status", "success", "ok", "result", "response"};
    for (size_t i = 0; i < COUNT(outcome_keys); i++)
        if (is_denial(json_object_get(receipt, outcome_keys[i])))
            return true;
    return is_filled(json_object_get(receipt, "error")) ||
           is_filled(json_object_get(receipt, "errors"));
}

static void read_json_receipt(const struct reply *reply, struct verdict *verdict)
{
    static const char *const id_keys[] = {"id", "_rxid", "crash_id"};
    json_t *receipt = json_loads(reply->body, 0, NULL);
    for (size_t i = 0; i < COUNT(id_keys); i++) {
        const json_t *id = json_object_get(receipt, id_keys[i]);
        if (json_is_string(id))
            text_print(verdict->text, sizeof verdict->text, "%s", json_string_value(id));
        else if (json_is_integer(id))
            text_print(verdict->text, sizeof verdict->text, "%lld", json_integer_value(id));
    }
    /* An error with a server's stack trace is longer than what is kept of a reply. */
    if (receipt ? tells_of_error(receipt) : strstr(reply->body, "\"error") != NULL)
        explain(reply, VERDICT_REFUSED, verdict);
    json_decref(receipt);
}

void reply_read_receipt(const struct reply *reply, struct verdict *verdict)
{
    const char *body = body_start(reply), *labelled = strstr(body, "CrashID=");
    if (verdict->kind != VERDICT_ACCEPTED || *body == '<')
        return;
    const char *id = labelled ? strchr(labelled, '=') + 1 : body;
    if (*body == '{')
        read_json_receipt(reply, verdict);
    else if (strstr(body, "Discarded="))
        explain(reply, VERDICT_REFUSED, verdict);
    else
        text_print(verdict->text, sizeof verdict->text, "%.*s", (int)strcspn(id, "\r\n"), id);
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

void reply_distrust_pages(const struct reply *reply, struct verdict *verdict)
{
    if (verdict->kind != VERDICT_ACCEPTED || !is_web_page(reply->body))
        return;
    verdict->kind = VERDICT_SERVER_DOWN;
    text_print(verdict->text, sizeof verdict->text, "HTTP %ld, but a web page and no receipt",
               reply->status);
}
