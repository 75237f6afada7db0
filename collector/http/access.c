#include "collector/http/access.h"

#include "base/file.h"
#include "base/text.h"
#include "collector/headers.h"
#include "collector/paths.h"
#include "store/store.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>

enum { TOKEN_RANDOM_BYTES = 16 };

/* A token is printed in a URL, so it has only what URLs leave alone. */
static bool set_token(struct access *access, const char *token, struct faultline_error *error)
{
    static const char allowed[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~/=";
    if (token[0] && token[strspn(token, allowed)] == '\0' &&
        text_print(access->token, sizeof access->token, "%s", token))
        return true;
    return error_set(
        error, FAULTLINE_ERROR_ARGUMENT,
        "the token must be 1 to %d letters, digits or any of -._~/=", ACCESS_SECRET_LIMIT);
}

static bool are_equal(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

static bool check_distinct(const struct access *access, struct faultline_error *error)
{
    if (are_equal(access->upload_key, access->token))
        return error_set(error, FAULTLINE_ERROR_ARGUMENT,
                         "the upload key and the token must differ, or every uploader could read");
    if (are_equal(access->symbol_key, access->upload_key) ||
        are_equal(access->symbol_key, access->token))
        return error_set(error, FAULTLINE_ERROR_ARGUMENT,
                         "the symbol key must differ from the upload key and from the token");
    return true;
}

bool access_init(struct access *access, const struct collector_options *options,
                 const union address *address, struct faultline_error *error)
{
    *access = (struct access){.upload_key = options->upload_key,
                              .symbol_key = options->symbol_key,
                              .hosts = options->hosts,
                              .on_loopback = address_is_loopback(address)};
    if ((options->token && !set_token(access, options->token, error)) ||
        !check_distinct(access, error))
        return false;
    if (!access->upload_key && (!access->on_loopback || (access->hosts && access->hosts[0])))
        return error_set(error, FAULTLINE_ERROR_ARGUMENT,
                         "serving other machines needs an upload key: "
                         "set FAULTLINE_UPLOAD_KEY or give --upload-key-file");
    return true;
}

static bool generate_token(struct access *access, const char *path, struct faultline_error *error)
{
    uint8_t random[TOKEN_RANDOM_BYTES];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return error_from_errno(error, "cannot generate a token");
    struct text token = TEXT_IN(access->token);
    text_append_hex(&token, random, sizeof random);
    return store_write_file(path, token.bytes, token.length, STORE_DURABLE, error);
}

bool access_load_token(struct access *access, const char *root, struct faultline_error *error)
{
    char path[PATH_MAX], saved[ACCESS_SECRET_LIMIT + 3];
    if (access->token[0])
        return true;
    if (!path_in_store(path, root, PATH_TOKEN, error))
        return false;
    if (file_read_start(path, saved, sizeof saved) < 0)
        return errno == ENOENT ? generate_token(access, path, error)
                               : error_from_errno(error, "cannot read %s", path);
    saved[strcspn(saved, " \r\n")] = '\0';
    return (set_token(access, saved, NULL) ||
            error_set(error, FAULTLINE_ERROR_FORMAT,
                      "%s holds no valid token; remove it for a new one", path)) &&
           check_distinct(access, error);
}

static size_t length_without_port(const char *host)
{
    const char *colon = strrchr(host, ':');
    return colon && !strchr(colon, ']') ? (size_t)(colon - host) : strlen(host);
}

/* The port is not compared, since tunnels and proxies change it. */
static bool is_named_host(const struct access *access, const char *host)
{
    size_t length = length_without_port(host);
    for (const char *const *ours = access->hosts; ours && *ours; ours++)
        if (length_without_port(*ours) == length && strncasecmp(*ours, host, length) == 0)
            return true;
    return false;
}

static bool host_is_ours(const struct access *access, const char *host)
{
    char name[NI_MAXHOST];
    union address address;
    return is_named_host(access, host) ||
           (text_print(name, sizeof name, "%.*s", (int)length_without_port(host), host) &&
            address_parse(&address, name) &&
            (!access->on_loopback || address_is_loopback(&address)));
}

/* Another Host means that a web page has pointed its own name at this server (DNS rebinding). */
static bool check_host(const struct access *access, struct MHD_Connection *connection,
                       struct refusal *refusal)
{
    const char *host = http_header(connection, "Host");
    return (host && host_is_ours(access, host)) ||
           REFUSE(refusal, MHD_HTTP_FORBIDDEN,
                  "this Host is not one of the collector's names; --host adds one");
}

/* Its time depends on the length of what was offered, and not on where that goes wrong. */
static bool secret_matches(const char *secret, const char *offered)
{
    if (!offered)
        return false;
    size_t secret_length = strlen(secret), offered_length = strlen(offered);
    volatile size_t difference = secret_length ^ offered_length;
    for (size_t i = 0; i < offered_length; i++)
        difference |= (unsigned char)(offered[i] ^ secret[i % (secret_length + 1)]);
    return difference == 0;
}

static bool request_has_secret(struct MHD_Connection *connection, const char *argument,
                               const char *secret)
{
    static const char scheme[] = "Bearer ";
    const char *header = http_header(connection, "Authorization");
    if (header && strncasecmp(header, scheme, strlen(scheme)) == 0) {
        header += strlen(scheme);
        if (secret_matches(secret, header + strspn(header, " ")))
            return true;
    }
    return secret_matches(secret, http_parameter(connection, argument));
}

/* debuginfod clients of every age can send a password, as part of the server's URL. */
static bool has_token_as_password(const struct access *access, struct MHD_Connection *connection)
{
    char *password = NULL, *user = MHD_basic_auth_get_username_password(connection, &password);
    bool matches = secret_matches(access->token, password);
    MHD_free(user);
    MHD_free(password);
    return matches;
}

static bool check_token(const struct access *access, struct MHD_Connection *connection,
                        struct refusal *refusal)
{
    return request_has_secret(connection, "token", access->token) ||
           REFUSE(refusal, MHD_HTTP_UNAUTHORIZED,
                  "this needs the token, which is in the URL that `faultline serve` printed");
}

/* Browsers say where a request comes from, and pages cannot change that. They send Sec-Fetch-Site
 * only over HTTPS and to loopback. A proxy may rewrite Host, so a --host name counts too. */
static bool check_same_origin(const struct access *access, struct MHD_Connection *connection,
                              struct refusal *refusal)
{
    const char *site = http_header(connection, "Sec-Fetch-Site"),
               *origin = http_header(connection, "Origin");
    const char *host = origin ? strstr(origin, "://") : NULL;
    bool is_same =
        site ? strcmp(site, "same-origin") == 0
             : !origin || (host && (strcasecmp(host + 3, http_header(connection, "Host")) == 0 ||
                                    is_named_host(access, host + 3)));
    return is_same ||
           REFUSE(refusal, MHD_HTTP_FORBIDDEN, "another site's page may not change anything");
}

static bool check_key(const char *key, const char *name, struct MHD_Connection *connection,
                      struct refusal *refusal)
{
    if (http_header(connection, "Origin") || http_header(connection, "Sec-Fetch-Site"))
        return REFUSE(refusal, MHD_HTTP_FORBIDDEN, "web pages may not upload");
    return !key || request_has_secret(connection, "key", key) ||
           REFUSE(refusal, MHD_HTTP_UNAUTHORIZED, "the %s key is missing or wrong", name);
}

bool access_check(const struct access *access, enum role role, struct MHD_Connection *connection,
                  struct refusal *refusal)
{
    if (!check_host(access, connection, refusal))
        return false;
    switch (role) {
    case ROLE_ANYONE:
        return true;
    case ROLE_READER:
        return check_token(access, connection, refusal);
    case ROLE_EDITOR:
        return check_same_origin(access, connection, refusal) &&
               check_token(access, connection, refusal);
    case ROLE_DEBUGGER:
        return has_token_as_password(access, connection) ||
               check_token(access, connection, refusal);
    case ROLE_UPLOADER:
        return check_key(access->upload_key, "upload", connection, refusal);
    case ROLE_SYMBOL_UPLOADER:
        if (!access->symbol_key)
            return REFUSE(
                refusal, MHD_HTTP_FORBIDDEN,
                "this collector takes no symbols: start it with FAULTLINE_SYMBOL_KEY set");
        return check_key(access->symbol_key, "symbol", connection, refusal);
    }
    return false;
}
