#include "collector/http/access.h"

#include "base/text.h"
#include "collector/headers.h"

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

static bool generate_token(struct access *access, struct faultline_error *error)
{
    uint8_t random[TOKEN_RANDOM_BYTES];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return error_from_errno(error, "cannot generate a token");
    struct text token = TEXT_IN(access->token);
    text_append_hex(&token, random, sizeof random);
    return true;
}

bool access_init(struct access *access, const struct collector_options *options,
                 const union address *address, struct faultline_error *error)
{
    *access = (struct access){.upload_key = options->upload_key,
                              .hosts = options->hosts,
                              .on_loopback = address_is_loopback(address)};
    if (!(options->token ? set_token(access, options->token, error)
                         : generate_token(access, error)))
        return false;
    if (access->upload_key && strcmp(access->upload_key, access->token) == 0)
        return error_set(error, FAULTLINE_ERROR_ARGUMENT,
                         "the upload key and the token must differ, or every uploader could read");
    if (!access->upload_key && (!access->on_loopback || (access->hosts && access->hosts[0])))
        return error_set(error, FAULTLINE_ERROR_ARGUMENT,
                         "serving other machines needs an upload key: "
                         "set FAULTLINE_UPLOAD_KEY or give --upload-key-file");
    return true;
}

static size_t length_without_port(const char *host)
{
    const char *colon = strrchr(host, ':');
    return colon && !strchr(colon, ']') ? (size_t)(colon - host) : strlen(host);
}

/* The port is not compared, since tunnels and proxies change it. */
static bool host_is_ours(const struct access *access, const char *host)
{
    char name[NI_MAXHOST];
    size_t length = length_without_port(host);
    if (!text_print(name, sizeof name, "%.*s", (int)length, host))
        return false;
    for (const char *const *ours = access->hosts; ours && *ours; ours++)
        if (length_without_port(*ours) == length && strncasecmp(*ours, name, length) == 0)
            return true;
    union address address;
    return address_parse(&address, name) && (!access->on_loopback || address_is_loopback(&address));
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

bool access_check(const struct access *access, enum role role, struct MHD_Connection *connection,
                  struct refusal *refusal)
{
    if (!check_host(access, connection, refusal))
        return false;
    if (role == ROLE_READER)
        return request_has_secret(connection, "token", access->token) ||
               REFUSE(refusal, MHD_HTTP_UNAUTHORIZED,
                      "reading needs the token: open the URL that `faultline serve` printed");
    if (role == ROLE_ANYONE)
        return true;
    /* Browsers put these on every cross-site POST, and pages cannot take them off. */
    if (http_header(connection, "Origin") || http_header(connection, "Sec-Fetch-Site"))
        return REFUSE(refusal, MHD_HTTP_FORBIDDEN, "web pages may not upload");
    return !access->upload_key || request_has_secret(connection, "key", access->upload_key) ||
           REFUSE(refusal, MHD_HTTP_UNAUTHORIZED, "the upload key is missing or wrong");
}
