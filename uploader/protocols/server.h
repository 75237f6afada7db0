/* Where reports go: a checked URL and its credentials. */
#ifndef FAULTLINE_UPLOADER_PROTOCOLS_SERVER_H
#define FAULTLINE_UPLOADER_PROTOCOLS_SERVER_H

#include "base/error.h"
#include "uploader/privacy/secrets.h"

enum { SERVER_URL_LIMIT = 8192 };

/* The URL as it was given. Parts that it lacks are NULL. */
struct server_url {
    const char *scheme;
    const char *user, *password; /* decoded */
    const char *host, *port, *path, *query;
};

struct server {
    struct arena arena;
    struct server_url url;
    const char *key; /* may be NULL */
    char name[256];  /* scheme, host and port: fit to show */
    uint64_t hash;   /* report_destination_hash() */
    struct secrets secrets;

    /* Set by the protocol. All but the first may be NULL. */
    const char *endpoint;
    const char *user, *password;
    const char *signing; /* as for CURLOPT_AWS_SIGV4 */
    const char *secret_header;
};

/* Parses the URL. protocol_select() does the rest. Release the server even after a failure. */
bool server_init(struct server *server, const char *url, const char *key,
                 struct faultline_error *error);
void server_release(struct server *server);

/* For protocols. If memory runs out these return "", and protocol_select() fails. */

__attribute__((format(printf, 2, 3))) const char *server_format(struct server *server,
                                                                const char *format, ...);

/* The URL's scheme, host and port. */
const char *server_origin(struct server *server);

/* A copy without the blanks around it; NULL for NULL, and if nothing else is left. */
const char *server_trim(struct server *server, const char *text);
/* The same for all that report_destination_trim() removes. */
const char *server_trim_url(struct server *server, const char *url);

bool server_is_http_url(const char *url);

/* Sends to the URL as it is, with its user and password or else with the key. */
bool server_use_plain_url(struct server *server, struct faultline_error *error);

/* Fails, without repeating it, if a credential holds what would end a header. Accepts NULL. */
bool server_add_credential(struct server *server, const char *credential, const char *name,
                           struct faultline_error *error);

#endif
