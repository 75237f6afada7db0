#include "uploader/protocols/http.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Besides the time-out, a request may take as long as its body needs at this rate. */
enum { SLOWEST_BYTES_PER_SECOND = 4096, CONNECT_SECONDS = 10 };

struct transfer {
    const struct http *http;
    const struct request *request;
    off_t position;
    struct reply reply;
    struct text body;
    CURLcode code;
};

static size_t read_body(char *buffer, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    ssize_t got = pread(transfer->request->body, buffer, size * count, transfer->position);
    if (got < 0)
        return CURL_READFUNC_ABORT;
    transfer->position += got;
    return (size_t)got;
}

/* libcurl starts again when it finds that a kept connection has been closed. */
static int seek_body(void *context, curl_off_t offset, int origin)
{
    ((struct transfer *)context)->position = offset;
    return origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_CANTSEEK;
}

static size_t append_reply(char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    text_append(&transfer->body, bytes, size * count);
    return transfer->body.truncated ? 0 : size * count;
}

/* Returns the value if the line is a header of that name, and otherwise NULL. */
static const char *header_value(const char *line, const char *name)
{
    size_t length = strlen(name);
    if (strncasecmp(line, name, length) != 0 || line[length] != ':')
        return NULL;
    return line + length + 1 + strspn(line + length + 1, " \t");
}

static size_t read_header(char *bytes, size_t size, size_t count, void *context)
{
    struct reply *reply = context;
    char line[REPLY_HEADER_LIMIT];
    struct text text = TEXT_IN(line);
    text_append(&text, bytes, size * count);
    line[strcspn(line, "\r\n")] = '\0';

    /* A status line starts a new reply: an earlier one was a proxy's, or a "100 Continue". */
    if (strncmp(line, "HTTP/", strlen("HTTP/")) == 0) {
        reply->has_retry_after = false;
        reply->rate_limits[0] = reply->bucket_region[0] = '\0';
    }
    reply->has_retry_after |= header_value(line, "Retry-After") != NULL;
    const char *region = header_value(line, "x-amz-bucket-region");
    if (region)
        text_print(reply->bucket_region, sizeof reply->bucket_region, "%s", region);
    const char *limits = header_value(line, "X-Sentry-Rate-Limits");
    size_t used = strlen(reply->rate_limits);
    if (limits)
        text_print(reply->rate_limits + used, sizeof reply->rate_limits - used, "%s,", limits);
    return size * count;
}

static int report_progress(void *context, curl_off_t reply_size, curl_off_t received,
                           curl_off_t body_size, curl_off_t sent)
{
    const struct transfer *transfer = context;
    const struct http_options *options = &transfer->http->options;
    (void)reply_size, (void)received, (void)body_size;
    return !options->on_progress(options->context, (uint64_t)sent, transfer->request->size);
}

static bool check_option(CURLcode code, const char *option, struct faultline_error *error)
{
    if (code == CURLE_OUT_OF_MEMORY)
        return error_out_of_memory(error);
    return code == CURLE_OK || error_set(error, FAULTLINE_ERROR_SYSTEM, "libcurl refuses %s: %s",
                                         option, curl_easy_strerror(code));
}

#define SET(option, value)                                                                         \
    check_option(curl_easy_setopt(http->curl, CURLOPT_##option, value), "CURLOPT_" #option, error)

/* A libcurl that is shipped with an application looks for the authorities where the distribution
 * that built it keeps them. Returns this system's file if that is elsewhere, and otherwise NULL. */
static const char *find_system_ca_file(void)
{
    static const char *const files[] = {
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Arch, Alpine */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora, RHEL */
        "/etc/ssl/ca-bundle.pem",                            /* SUSE */
    };
    const char *built_in = curl_version_info(CURLVERSION_NOW)->cainfo;
    if (!built_in || access(built_in, F_OK) == 0)
        return NULL;
    for (size_t i = 0; i < COUNT(files); i++)
        if (access(files[i], F_OK) == 0)
            return files[i];
    return NULL;
}

static bool configure_authorities(struct http *http, struct faultline_error *error)
{
    const char *ca_file = http->options.ca_file ? http->options.ca_file : find_system_ca_file();
    if (!ca_file)
        return true;
    /* These fail only in a libcurl without proxies or folders of authorities. */
    curl_easy_setopt(http->curl, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(http->curl, CURLOPT_PROXY_CAPATH, NULL);
    CURLcode code = curl_easy_setopt(http->curl, CURLOPT_PROXY_CAINFO, ca_file);
    return code == CURLE_OUT_OF_MEMORY ? error_out_of_memory(error) : SET(CAINFO, ca_file);
}

/* Before 7.84, and in some builds after it, libcurl cannot be initialized by two threads at once.
 */
static CURL *create_handle(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool initialized;
    pthread_mutex_lock(&lock);
    initialized = initialized || curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
    CURL *curl = initialized ? curl_easy_init() : NULL;
    pthread_mutex_unlock(&lock);
    return curl;
}

/* Redirects stay off: following one can turn the request into an empty GET that succeeds, or take
 * the keys to another host. So libcurl speaks only the endpoint's scheme, which is HTTP or HTTPS.
 */
static bool create_client(struct http *http, struct faultline_error *error)
{
    const struct server *server = http->server;
    long timeout = (long)http->options.timeout_seconds;
    if (!(http->curl = create_handle()))
        return error_out_of_memory(error);
    if (SET(ERRORBUFFER, http->failure) && SET(NOSIGNAL, 1L) &&
        SET(USERAGENT, "faultline/" FAULTLINE_VERSION) &&
        SET(CONNECTTIMEOUT, MIN(timeout, CONNECT_SECONDS)) && SET(LOW_SPEED_LIMIT, 1L) &&
        SET(LOW_SPEED_TIME, timeout) && SET(POST, 1L) && SET(READFUNCTION, read_body) &&
        SET(SEEKFUNCTION, seek_body) && SET(WRITEFUNCTION, append_reply) &&
        SET(HEADERFUNCTION, read_header) && SET(XFERINFOFUNCTION, report_progress) &&
        SET(NOPROGRESS, 0L) &&
        (!server->user || (SET(USERNAME, server->user) && SET(PASSWORD, server->password))) &&
        (!server->signing || SET(AWS_SIGV4, server->signing)) && configure_authorities(http, error))
        return true;
    http_release(http);
    return false;
}

static bool configure_transfer(struct http *http, struct transfer *transfer,
                               struct curl_slist *headers, struct faultline_error *error)
{
    const struct request *request = transfer->request;
    char url[2 * SERVER_URL_LIMIT];
    text_print(url, sizeof url, "%s%s", http->server->endpoint, request->path);
    long seconds = (long)(http->options.timeout_seconds + request->size / SLOWEST_BYTES_PER_SECOND);
    return SET(URL, url) && SET(CUSTOMREQUEST, request->method) && SET(HTTPHEADER, headers) &&
           SET(POSTFIELDSIZE_LARGE, (curl_off_t)request->size) && SET(TIMEOUT, seconds) &&
           SET(READDATA, transfer) && SET(SEEKDATA, transfer) && SET(WRITEDATA, transfer) &&
           SET(HEADERDATA, &transfer->reply) && SET(XFERINFODATA, transfer);
}

static struct curl_slist *list_headers(const struct server *server, const struct request *request,
                                       bool expect_continue)
{
    char type[sizeof request->content_type + 16];
    text_print(type, sizeof type, "Content-Type: %s", request->content_type);
    /* An empty Expect keeps libcurl from waiting for "100 Continue". S3 gets none, since libcurl
     * would sign it. */
    const char *expect = expect_continue   ? "Expect: 100-continue"
                         : server->signing ? NULL
                                           : "Expect:";
    const char *lines[] = {request->gzipped ? "Content-Encoding: gzip" : NULL, expect,
                           request->header, server->secret_header};
    struct curl_slist *headers = curl_slist_append(NULL, type);
    for (size_t i = 0; headers && i < COUNT(lines); i++) {
        if (lines[i] && !curl_slist_append(headers, lines[i])) {
            curl_slist_free_all(headers);
            return NULL;
        }
    }
    return headers;
}

/* Fails only if the transfer could not be set up. Otherwise transfer->code says how it went. */
static bool perform(struct http *http, struct transfer *transfer, bool expect_continue,
                    struct faultline_error *error)
{
    struct curl_slist *headers = list_headers(http->server, transfer->request, expect_continue);
    bool ready =
        headers ? configure_transfer(http, transfer, headers, error) : error_out_of_memory(error);
    if (ready) {
        transfer->position = 0;
        transfer->body = TEXT_IN(transfer->reply.body);
        CURLcode code = curl_easy_perform(http->curl);
        transfer->code = transfer->body.truncated ? CURLE_OK : code;
        curl_off_t retry_after = 0;
        curl_easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &transfer->reply.status);
        curl_easy_getinfo(http->curl, CURLINFO_RETRY_AFTER, &retry_after);
        transfer->reply.retry_after = (uint64_t)MAX(retry_after, 0);
    }
    curl_slist_free_all(headers);
    return ready;
}

/* libcurl has one code for a server and a proxy that cannot be reached. */
static bool is_proxy_set(const struct server *server)
{
    bool is_plain = strncasecmp(server->endpoint, "http:", strlen("http:")) == 0;
    const char *names[] = {"all_proxy", "ALL_PROXY", is_plain ? "http_proxy" : "https_proxy",
                           is_plain ? "http_proxy" : "HTTPS_PROXY"};
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *value = getenv(names[i]);
        if (value && *value)
            return true;
    }
    return false;
}

/* Only for TLS is libcurl's own message used: others can quote a proxy's URL with its password. */
static void interpret_failure(const struct http *http, CURLcode code, struct reply_result *result)
{
    long os_error = 0, proxy_status = 0;
    curl_easy_getinfo(http->curl, CURLINFO_OS_ERRNO, &os_error);
    curl_easy_getinfo(http->curl, CURLINFO_HTTP_CONNECTCODE, &proxy_status);
    bool cut_off = code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR ||
                   code == CURLE_GOT_NOTHING || code == CURLE_PARTIAL_FILE;
    bool about_tls = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CONNECT_ERROR ||
                     code == CURLE_SSL_CACERT_BADFILE;
    *result =
        (struct reply_result){cut_off && proxy_status < 300 ? REPLY_FAILED : REPLY_SERVER_DOWN};
    struct text text = TEXT_IN(result->text);
    if (proxy_status >= 300)
        text_format(&text, "the proxy answered HTTP %ld", proxy_status);
    else if (code == CURLE_COULDNT_CONNECT && os_error != 0)
        text_format(&text, "cannot connect%s: %s",
                    is_proxy_set(http->server) ? " (a proxy is set)" : "", strerror((int)os_error));
    else if (code == CURLE_OPERATION_TIMEDOUT)
        text_append_string(&text, "timed out");
    else if (code == CURLE_UNSUPPORTED_PROTOCOL)
        text_append_string(&text, "the answer is not HTTP: check the port, and http or https");
    else
        text_append_string(&text,
                           about_tls && *http->failure ? http->failure : curl_easy_strerror(code));
}

bool http_send(struct http *http, const struct request *request, struct reply_result *result,
               struct faultline_error *error)
{
    struct transfer transfer = {.http = http, .request = request};
    if ((!http->curl && !create_client(http, error)) || !perform(http, &transfer, false, error))
        return false;
    /* A server that hangs up on a large body can be cut off before its 413 is read. */
    if (transfer.code == CURLE_SEND_ERROR && transfer.reply.status == 0 &&
        !perform(http, &transfer, true, error))
        return false;
    CURLcode code = transfer.code;
    if (code == CURLE_OUT_OF_MEMORY)
        return error_out_of_memory(error);
    if (code == CURLE_ABORTED_BY_CALLBACK)
        return error_set(error, FAULTLINE_ERROR_DELIVERY, "the upload was cancelled");
    if (code == CURLE_OK || transfer.reply.status >= 300)
        reply_interpret(&transfer.reply, http->protocol->interpret_reply, result);
    else
        interpret_failure(http, code, result);
    curl_off_t sent = 0;
    curl_easy_getinfo(http->curl, CURLINFO_SIZE_UPLOAD_T, &sent);
    if (result->kind == REPLY_ACCEPTED && (uint64_t)sent < request->size)
        *result =
            (struct reply_result){REPLY_FAILED, .text = "it answered before it had the report"};
    return true;
}

void http_release(struct http *http)
{
    curl_easy_cleanup(http->curl);
    http->curl = NULL;
}
