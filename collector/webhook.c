#include "collector/webhook.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"
#include "collector/log.h"

#include <curl/curl.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

enum {
    POLL_MILLISECONDS = 500,
    LISTED_EVENTS = 10,
    BURST_MESSAGES = 5, /* may be sent at once; after them, one in each MESSAGE_SECONDS */
    MESSAGE_SECONDS = 60,
    REQUEST_SECONDS = 20,
    LONGEST_RETRY_SECONDS = 600,
};

static bool is_stopping(const struct webhook *webhook, int milliseconds)
{
    return poll(&(struct pollfd){webhook->stop_fd, POLLIN}, 1, milliseconds) > 0;
}

/* Text from a crash goes in a code span, where it is no link or markup. Slack still reads & < >
 * there, and a zero-width space keeps "@channel" from being a mention. */
static void append_code(struct text *text, const char *string)
{
    text_append_string(text, "`");
    for (; *string; string++) {
        const char *escaped = *string == '&'   ? "&amp;"
                              : *string == '<' ? "&lt;"
                              : *string == '>' ? "&gt;"
                              : *string == '`' ? "'"
                              : *string == '@' ? "@\u200b"
                                               : NULL;
        text_append(text, escaped ? escaped : string, escaped ? strlen(escaped) : 1);
    }
    text_append_string(text, "`");
}

static void append_event(struct text *text, const json_t *event, const char *public_url)
{
    const char *product = row_text(event, "product"), *version = row_text(event, "version");
    text_append_string(text, strcmp(row_text(event, "kind"), "new") == 0 ? "New crash"
                                                                         : "Regressed crash");
    if (product[0] || version[0])
        text_append_string(text, " in");
    for (size_t i = 0; i < 2; i++) {
        const char *name = i == 0 ? product : version;
        if (name[0]) {
            text_append_string(text, " ");
            append_code(text, name);
        }
    }
    text_append_string(text, ": ");
    append_code(text, row_text(event, "title"));
    text_format(text, " %s%s#/group/%s\n", public_url, text_ends_with(public_url, "/") ? "" : "/",
                row_text(event, "signature"));
}

/* The caller frees the result. */
static char *format_message(const json_t *events, const char *public_url)
{
    char buffer[64 * KIB];
    struct text text = TEXT_IN(buffer);
    size_t count = json_array_size(events),
           total = (size_t)row_number(json_array_get(events, 0), "total");
    for (size_t i = 0; i < count; i++)
        append_event(&text, json_array_get(events, i), public_url);
    if (total > count)
        text_format(&text, "and %zu more: %s\n", total - count, public_url);
    json_t *message = json_pack("{s:s%}", "text", buffer, text.length - 1);
    char *body = json_dumps(message, JSON_COMPACT);
    json_decref(message);
    return body;
}

static size_t discard(const char *bytes, size_t size, size_t count, void *context)
{
    (void)bytes, (void)context;
    return size * count;
}

static int check_stop(void *webhook, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    return is_stopping(webhook, 0);
}

/* The URL is a secret, so no message quotes it. */
static bool post(struct webhook *webhook, const char *body, struct faultline_error *error)
{
    CURL *curl = webhook->curl;
    struct curl_slist *headers =
        body ? curl_slist_append(NULL, "Content-Type: application/json") : NULL;
    if (!headers)
        return error_out_of_memory(error);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
    CURLcode result = curl_easy_perform(curl);
    curl_slist_free_all(headers);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    if (result != CURLE_OK)
        return error_set(error, FAULTLINE_ERROR_SYSTEM, "%s", curl_easy_strerror(result));
    return status / 100 == 2 ||
           error_set(error, FAULTLINE_ERROR_SYSTEM, "its server answered with status %ld", status);
}

struct schedule {
    uint64_t not_before;
    uint64_t paid_until; /* each message moves it on by MESSAGE_SECONDS */
    unsigned retry_seconds;
};

static void schedule_retry(struct webhook *webhook, struct schedule *schedule,
                           const struct faultline_error *error)
{
    curl_off_t asked = 0;
    curl_easy_getinfo(webhook->curl, CURLINFO_RETRY_AFTER, &asked);
    schedule->retry_seconds =
        (unsigned)MIN(MAX(MAX(2 * schedule->retry_seconds, 1), asked), LONGEST_RETRY_SECONDS);
    schedule->not_before = clock_read(CLOCK_MONOTONIC) + schedule->retry_seconds * SECOND;
    log_line("cannot deliver to the webhook: %s; trying again in %u s", error->message,
             schedule->retry_seconds);
}

static void schedule_next(struct schedule *schedule)
{
    uint64_t now = clock_read(CLOCK_MONOTONIC),
             burst = (BURST_MESSAGES - 1) * MESSAGE_SECONDS * SECOND;
    schedule->paid_until = MAX(schedule->paid_until, now) + MESSAGE_SECONDS * SECOND;
    schedule->not_before = schedule->paid_until - MIN(schedule->paid_until, burst);
    schedule->retry_seconds = 0;
}

static void deliver(struct webhook *webhook, struct schedule *schedule)
{
    struct faultline_error error;
    json_t *events = history_list_events(webhook->history, LISTED_EVENTS, &error);
    if (!events || json_array_size(events) > 0) {
        char *body = events ? format_message(events, webhook->public_url) : NULL;
        if (events && post(webhook, body, &error) &&
            history_remove_events(webhook->history, row_number(json_array_get(events, 0), "last"),
                                  &error))
            schedule_next(schedule);
        else if (!is_stopping(webhook, 0))
            schedule_retry(webhook, schedule, &error);
        free(body);
    }
    json_decref(events);
}

static void *run(void *context)
{
    struct webhook *webhook = context;
    struct schedule schedule = {0};
    while (!is_stopping(webhook, POLL_MILLISECONDS))
        if (clock_read(CLOCK_MONOTONIC) >= schedule.not_before)
            deliver(webhook, &schedule);
    return NULL;
}

static bool is_http_url(const char *text)
{
    CURLU *url = curl_url();
    bool is_valid = curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK &&
                    (strncasecmp(text, "http://", 7) == 0 || strncasecmp(text, "https://", 8) == 0);
    curl_url_cleanup(url);
    return is_valid;
}

bool webhook_start(struct webhook *webhook, struct faultline_error *error)
{
    if (!is_http_url(webhook->url))
        return error_set(error, FAULTLINE_ERROR_ARGUMENT,
                         "the webhook must be an http or https URL");
    if (!is_http_url(webhook->public_url))
        return error_set(error, FAULTLINE_ERROR_ARGUMENT,
                         "--public-url must be an http or https URL");
    CURL *curl = webhook->curl = curl_easy_init();
    if (!curl)
        return error_out_of_memory(error);
    curl_easy_setopt(curl, CURLOPT_URL, webhook->url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "faultline/" FAULTLINE_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)REQUEST_SECONDS);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_stop);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, webhook);
    if ((errno = pthread_create(&webhook->thread, NULL, run, webhook)) == 0)
        return true;
    curl_easy_cleanup(curl);
    webhook->curl = NULL;
    return error_from_errno(error, "cannot start the webhook");
}

void webhook_join(struct webhook *webhook)
{
    if (!webhook->curl)
        return;
    pthread_join(webhook->thread, NULL);
    curl_easy_cleanup(webhook->curl);
}
