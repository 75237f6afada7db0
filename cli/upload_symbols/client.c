#include "cli/upload_symbols/client.h"

#include "collector/paths.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <unistd.h>

enum {
    ATTEMPTS = 3,
    CONNECT_SECONDS = 30,
    SILENT_SECONDS = 600, /* the collector indexes a file before it answers */
};

struct reply {
    long status;
    char buffer[1024];
    struct text body;
};

static size_t take_reply(const char *bytes, size_t size, size_t count, void *body)
{
    text_append(body, bytes, size * count);
    return size * count;
}

static int pass_progress(void *context, curl_off_t unused_size, curl_off_t unused_received,
                         curl_off_t size, curl_off_t sent)
{
    (void)unused_size, (void)unused_received;
    const struct symbol_client *client = context;
    if (size > 0)
        client->on_progress((uint64_t)sent, (uint64_t)size);
    return 0;
}

/* The URL may be the one that applications upload to, or that of the pages. Its query goes, since
 * it may hold their secret. */
static bool parse_url(struct symbol_client *client, struct faultline_error *error)
{
    bool is_http =
        strncasecmp(client->url, "http://", 7) == 0 || strncasecmp(client->url, "https://", 8) == 0;
    return (is_http && curl_url_set(client->base, CURLUPART_URL, client->url, 0) == CURLUE_OK &&
            curl_url_set(client->base, CURLUPART_QUERY, NULL, 0) == CURLUE_OK &&
            curl_url_get(client->base, CURLUPART_PATH, &client->base_path, 0) == CURLUE_OK) ||
           error_set(error, FAULTLINE_ERROR_ARGUMENT,
                     "--url must be the collector's http or https URL");
}

bool symbol_client_open(struct symbol_client *client, struct faultline_error *error)
{
    CURL *curl = client->curl = curl_easy_init();
    if (!curl || !(client->base = curl_url()))
        return error_out_of_memory(error);
    if (strpbrk(client->key, "\r\n"))
        return error_set(error, FAULTLINE_ERROR_ARGUMENT, "FAULTLINE_SYMBOL_KEY must be one line");
    curl_easy_setopt(curl, CURLOPT_CURLU, client->base);
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, client->key);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "faultline/" FAULTLINE_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)SILENT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)MIB);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_reply);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, pass_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, client);
    if (client->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, client->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    return parse_url(client, error);
}

void symbol_client_close(struct symbol_client *client)
{
    curl_easy_cleanup(client->curl);
    curl_url_cleanup(client->base);
    curl_free(client->base_path);
}

static bool may_pass(CURLcode result, long status)
{
    return result == CURLE_SEND_ERROR || result == CURLE_RECV_ERROR ||
           result == CURLE_GOT_NOTHING || result == CURLE_OPERATION_TIMEDOUT ||
           (status >= 502 && status <= 504);
}

/* A GET, or with `content` a PUT. It fails only if no answer came. */
static bool request(struct symbol_client *client, FILE *content, struct reply *reply,
                    struct faultline_error *error)
{
    curl_easy_setopt(client->curl, CURLOPT_UPLOAD, (long)(content != NULL));
    curl_easy_setopt(client->curl, CURLOPT_READDATA, content);
    curl_easy_setopt(client->curl, CURLOPT_WRITEDATA, &reply->body);
    for (unsigned attempt = 1;; attempt++) {
        reply->body = TEXT_IN(reply->buffer);
        if (content && fseek(content, 0, SEEK_SET) != 0)
            return error_from_errno(error, "cannot read a debug file");
        CURLcode result = curl_easy_perform(client->curl);
        curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &reply->status);
        if (attempt == ATTEMPTS || !may_pass(result, reply->status))
            return result == CURLE_OK ||
                   error_set(error, FAULTLINE_ERROR_SYSTEM, "cannot reach the collector: %s",
                             curl_easy_strerror(result));
        sleep(attempt);
    }
}

/* Returns the collector's JSON about the file's build id. Any other server's 200 is a failure. */
static json_t *read_status(const struct reply *reply, const struct debug_file *file,
                           struct faultline_error *error)
{
    json_t *status = reply->status == 200 ? json_loads(reply->buffer, 0, NULL) : NULL;
    const char *build_id = json_string_value(json_object_get(status, "build_id"));
    if (build_id && strcmp(build_id, file->identity.build_id.hex) == 0)
        return status;
    json_decref(status);
    if (reply->status == 200 || reply->status == 404 || reply->buffer[0] == '<')
        error_set(error, FAULTLINE_ERROR_SYSTEM,
                  "the answer (status %ld) is not that of a collector: check --url and any proxy",
                  reply->status);
    else
        error_set(error, FAULTLINE_ERROR_SYSTEM, "the collector answered %ld: %.*s", reply->status,
                  (int)strcspn(reply->buffer, "\r\n"), reply->buffer);
    return NULL;
}

static bool adds_something(const struct debug_file_identity *file, const json_t *status)
{
    const bool has[SYMBOL_PART_COUNT] = {file->has_code, file->has_symtab, file->has_dwarf};
    for (enum symbol_part part = 0; part < SYMBOL_PART_COUNT; part++)
        if (has[part] && !json_is_true(json_object_get(status, symbol_part_names[part])))
            return true;
    return false;
}

static enum symbol_outcome put(struct symbol_client *client, const struct debug_file *file,
                               struct faultline_error *error)
{
    FILE *content = fopen(file->path, "rbe");
    if (!content) {
        error_from_errno(error, "cannot open it");
        return SYMBOLS_REFUSED;
    }
    struct reply reply;
    curl_easy_setopt(client->curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)file->identity.size);
    bool is_answered = request(client, content, &reply, error);
    fclose(content);
    json_t *status = is_answered ? read_status(&reply, file, error) : NULL;
    json_decref(status);
    if (is_answered && reply.status == 413 && reply.buffer[0] == '<')
        error_set(error, FAULTLINE_ERROR_LIMIT,
                  "a proxy answered 413: raise its limit on the size of a request");
    return status                                                        ? SYMBOLS_SENT
           : is_answered && (reply.status == 400 || reply.status == 413) ? SYMBOLS_REFUSED
                                                                         : SYMBOLS_FAILED;
}

enum symbol_outcome symbol_client_send(struct symbol_client *client, const struct debug_file *file,
                                       bool replace, struct faultline_error *error)
{
    char path[PATH_MAX];
    text_print(path, sizeof path, "%s%sapi/symbols/%s", client->base_path,
               text_ends_with(client->base_path, "/") ? "" : "/", file->identity.build_id.hex);
    curl_url_set(client->base, CURLUPART_PATH, path, 0);
    struct reply reply = {0};
    json_t *status = request(client, NULL, &reply, error) ? read_status(&reply, file, error) : NULL;
    if (!status)
        return reply.status == 400 ? SYMBOLS_REFUSED : SYMBOLS_FAILED;
    bool is_needed = replace || adds_something(&file->identity, status);
    uint64_t limit = (uint64_t)json_integer_value(json_object_get(status, "size_limit"));
    json_decref(status);
    if (!is_needed)
        return SYMBOLS_PRESENT;
    if (file->identity.size <= limit)
        return put(client, file, error);
    error_set(error, FAULTLINE_ERROR_LIMIT,
              "it is larger than the collector's limit of %" PRIu64 " MiB (--max-symbol-file)",
              limit / MIB);
    return SYMBOLS_REFUSED;
}
