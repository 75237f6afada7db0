#include "uploader/protocols/server.h"

#include "base/macros.h"
#include "report/destination.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdio.h>
#include <string.h>

const char *server_format(struct server *server, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_allocate(&server->arena, size, 1);
    if (!text)
        return "";
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

const char *server_trim(struct server *server, const char *text)
{
    while (text && isspace((unsigned char)*text))
        text++;
    size_t length = text ? strlen(text) : 0;
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    return length > 0 ? server_format(server, "%.*s", (int)length, text) : NULL;
}

const char *server_origin(struct server *server)
{
    const struct server_url *url = &server->url;
    return server_format(server, "%s://%s%s%s", url->scheme, url->host, url->port ? ":" : "",
                         url->port ? url->port : "");
}

bool server_add_credential(struct server *server, const char *credential, const char *name,
                           struct faultline_error *error)
{
    for (const char *at = credential; at && *at; at++)
        if (iscntrl((unsigned char)*at))
            return error_set(error, FAULTLINE_ERROR_ARGUMENT, "%s holds a control character", name);
    secrets_add(&server->secrets, credential);
    return true;
}

bool server_use_plain_url(struct server *server, struct faultline_error *error)
{
    const struct server_url *url = &server->url;
    server->endpoint = server_format(server, "%s%s%s%s", server_origin(server), url->path,
                                     url->query ? "?" : "", url->query ? url->query : "");
    server->user = url->user;
    server->password = url->password;
    if (server->key)
        server->secret_header = server_format(server, "Authorization: Bearer %s", server->key);
    return server_add_credential(server, server->key, "the upload key", error);
}

static const char *copy_part(struct server *server, CURLU *parsed, CURLUPart which, unsigned flags)
{
    char *part = NULL;
    server->arena.exhausted |= curl_url_get(parsed, which, &part, flags) == CURLUE_OUT_OF_MEMORY;
    const char *copy = part && *part ? server_format(server, "%s", part) : NULL;
    curl_free(part);
    return copy;
}

/* A browser's address bar shows them unescaped. */
static const char *escape_spaces(struct server *server, const char *part)
{
    char *escaped = part ? arena_allocate(&server->arena, strlen(part) + 1, strlen("%20")) : NULL;
    for (char *to = escaped; to && *part; part++)
        to = *part == ' ' ? stpcpy(to, "%20") : mempcpy(to, part, 1);
    return escaped;
}

static bool parse_url(struct server *server, const char *text, struct faultline_error *error)
{
    unsigned flags = CURLU_NON_SUPPORT_SCHEME | CURLU_ALLOW_SPACE;
    CURLU *parsed = curl_url();
    CURLUcode code =
        parsed ? curl_url_set(parsed, CURLUPART_URL, text, flags) : CURLUE_OUT_OF_MEMORY;
    if (code == CURLUE_OK)
        server->url = (struct server_url){
            .scheme = copy_part(server, parsed, CURLUPART_SCHEME, 0),
            .user = copy_part(server, parsed, CURLUPART_USER, CURLU_URLDECODE),
            .password = copy_part(server, parsed, CURLUPART_PASSWORD, CURLU_URLDECODE),
            .host = copy_part(server, parsed, CURLUPART_HOST, 0),
            .port = copy_part(server, parsed, CURLUPART_PORT, 0),
            .path = escape_spaces(server, copy_part(server, parsed, CURLUPART_PATH, 0)),
            .query = escape_spaces(server, copy_part(server, parsed, CURLUPART_QUERY, 0)),
        };
    curl_url_cleanup(parsed);
    if (code == CURLUE_OUT_OF_MEMORY || server->arena.exhausted)
        return error_out_of_memory(error);
    const char *advice =
        strchr(text, '@') ? "; in a password, write @ / ? # as %40 %2F %3F %23" : "";
    return code == CURLUE_OK ||
           error_set(error, FAULTLINE_ERROR_ARGUMENT, "the URL is not valid: %s%s",
                     curl_url_strerror(code), advice);
}

bool server_is_http_url(const char *url)
{
    return strncasecmp(url, "https://", 8) == 0 || strncasecmp(url, "http://", 7) == 0;
}

const char *server_trim_url(struct server *server, const char *url)
{
    size_t length = url ? report_destination_trim(&url) : 0;
    return length > 0 ? arena_copy(&server->arena, url, length) : NULL;
}

static bool check_url(const char *url, struct faultline_error *error)
{
    if (!url)
        return error_set(error, FAULTLINE_ERROR_ARGUMENT, "no URL to upload to");
    if (strlen(url) > SERVER_URL_LIMIT)
        return error_set(error, FAULTLINE_ERROR_ARGUMENT, "the URL is longer than %d bytes",
                         SERVER_URL_LIMIT);
    return server_is_http_url(url) || strncasecmp(url, "s3://", 5) == 0 ||
           error_set(error, FAULTLINE_ERROR_ARGUMENT,
                     "the URL must start with https://, http:// or s3://");
}

static void collect_secrets(struct server *server)
{
    secrets_add_login(&server->secrets, server->url.user, server->url.password);
    secrets_add_path(&server->secrets, server->url.path);
    secrets_add_query(&server->secrets, server->url.query);
}

bool server_init(struct server *server, const char *url, const char *key,
                 struct faultline_error *error)
{
    *server = (struct server){.arena = {.supplier = &arena_heap}, .secrets = {&server->arena}};
    const char *trimmed = server_trim_url(server, url);
    server->key = server_trim(server, key);
    bool valid = check_url(trimmed, error) && parse_url(server, trimmed, error);
    if (valid) {
        struct text name = TEXT_IN(server->name);
        const char *origin = server_origin(server);
        text_append_printable(&name, origin, strlen(origin));
        server->hash = report_destination_hash(trimmed);
        collect_secrets(server);
    }
    return server->arena.exhausted ? error_out_of_memory(error) : valid;
}

void server_release(struct server *server)
{
    arena_release(&server->arena);
}
