/* The bundle as the object PREFIX/PRODUCT/ID.zip, signed by libcurl. */
#include "uploader/protocols/protocol.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

/* libcurl signs other characters in a way that S3 refuses. */
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._"

static bool recognize(const struct server_url *url)
{
    return strcmp(url->scheme, "s3") == 0;
}

static const char *setting(struct server *server, const char *variable, const char *otherwise)
{
    const char *value = server_trim(server, secure_getenv(variable));
    return value ? value : otherwise;
}

static const char *without_end_slash(struct server *server, const char *url)
{
    size_t length = strlen(url);
    while (length > 0 && url[length - 1] == '/')
        length--;
    return server_format(server, "%.*s", (int)length, url);
}

/* Returns NULL for an endpoint without a scheme, to which libcurl would speak in the clear. */
static const char *bucket_url(struct server *server, const char *region)
{
    if (!recognize(&server->url))
        return server_origin(server);
    const char *service = server_format(server, "https://s3.%s.amazonaws.com", region);
    service = setting(server, "AWS_ENDPOINT_URL_S3", setting(server, "AWS_ENDPOINT_URL", service));
    service = server_trim_url(server, service);
    if (!service || !server_is_http_url(service))
        return NULL;
    return server_format(server, "%s/%s", without_end_slash(server, service), server->url.host);
}

static bool set_credentials(struct server *server, struct faultline_error *error)
{
    const struct server_url *url = &server->url;
    const char *token = url->user ? NULL : setting(server, "AWS_SESSION_TOKEN", NULL);
    server->user = url->user ? url->user : setting(server, "AWS_ACCESS_KEY_ID", NULL);
    server->password = url->user ? url->password : setting(server, "AWS_SECRET_ACCESS_KEY", NULL);
    if (!server->user || !server->password)
        return error_set(error, FAULTLINE_ERROR_ARGUMENT,
                         "s3 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    if (token)
        server->secret_header = server_format(server, "x-amz-security-token: %s", token);
    return server_add_credential(server, server->user, "the access key", error) &&
           server_add_credential(server, server->password, "the secret key", error) &&
           server_add_credential(server, token, "AWS_SESSION_TOKEN", error);
}

/* An older libcurl ignores x-amz-content-sha256, and so makes signatures that S3 refuses. */
static bool check_libcurl(struct faultline_error *error)
{
    const curl_version_info_data *libcurl = curl_version_info(CURLVERSION_NOW);
    return libcurl->version_num >= CURL_VERSION_BITS(7, 87, 0) ||
           error_set(error, FAULTLINE_ERROR_ARGUMENT,
                     "the s3 protocol needs libcurl 7.87 or later, and this system has %s",
                     libcurl->version);
}

static bool configure(struct server *server, struct faultline_error *error)
{
    const char *path = server->url.path;
    const char *region =
        setting(server, "AWS_REGION", setting(server, "AWS_DEFAULT_REGION", "us-east-1"));
    if (server->url.query || path[strspn(path, NAME_CHARACTERS "/")])
        return error_set(error, FAULTLINE_ERROR_ARGUMENT,
                         "an s3 URL has no query, and only letters, digits and -._/ in its path");
    if (region[strspn(region, NAME_CHARACTERS)])
        return error_set(error, FAULTLINE_ERROR_ARGUMENT, "\"%s\" is not a region", region);
    const char *bucket = bucket_url(server, region);
    if (!bucket)
        return error_set(error, FAULTLINE_ERROR_ARGUMENT,
                         "AWS_ENDPOINT_URL must start with https:// or http://");
    server->signing = server_format(server, "aws:amz:%s:s3", region);
    server->endpoint = without_end_slash(server, server_format(server, "%s%s", bucket, path));
    return set_credentials(server, error) && check_libcurl(error);
}

static void write_request(struct request *request)
{
    const struct report *report = request->outgoing->report;
    char folder[NAME_SIZE];
    name_make_safe(folder, report->product);
    for (char *at = folder; *(at += strspn(at, NAME_CHARACTERS));)
        *at = '_';
    request->method = "PUT";
    text_print(request->path, sizeof request->path, "/%s/%s.zip", folder, report->id);
    /* S3 demands this header and libcurl does not add it. The zip has checksums of its own. */
    request->header = "x-amz-content-sha256: UNSIGNED-PAYLOAD";
    request_set_bundle(request);
}

/* Returns what follows the first such tag in the reply, or NULL. */
static const char *after_tag(const struct reply *reply, const char *tag)
{
    const char *found = strstr(reply->body, tag);
    return found ? found + strlen(tag) : NULL;
}

/* S3 names the bucket's region with many replies, but only these mean that ours was wrong. */
static void explain_wrong_region(const struct reply *reply, struct reply_result *result)
{
    const char *region = after_tag(reply, "<Region>");
    if (!region && (reply->status == 301 || reply->status == 307))
        region = reply->bucket_region;
    int length = region ? (int)strspn(region, NAME_CHARACTERS) : 0;
    if (length == 0 || result->kind == REPLY_ACCEPTED)
        return;
    result->kind = REPLY_SERVER_DOWN;
    text_print(result->text, sizeof result->text,
               "HTTP %ld: the bucket is in another region: set AWS_REGION=%.*s", reply->status,
               length, region);
}

/* S3 never looks inside an object, so none of its errors means that the report is unwanted. */
static void interpret_reply(const struct reply *reply, struct reply_result *result)
{
    reply_reject_web_page(reply, result);
    const char *code = after_tag(reply, "<Code>");
    if (code)
        text_print(result->text, sizeof result->text, "HTTP %ld: %.*s", reply->status,
                   (int)strcspn(code, "<"), code);
    if (code && strstr(code, "EntityTooLarge") == code)
        result->kind = REPLY_TOO_LARGE;
    else if (result->kind == REPLY_REJECTED || (code && result->kind == REPLY_ACCEPTED))
        result->kind = REPLY_FAILED;
    explain_wrong_region(reply, result);
}

const struct protocol protocol_s3 = {
    .name = "s3",
    .recognize = recognize,
    .configure = configure,
    .write_request = write_request,
    .interpret_reply = interpret_reply,
};
