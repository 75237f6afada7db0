/* Who may read, change and upload. */
#ifndef FAULTLINE_COLLECTOR_HTTP_ACCESS_H
#define FAULTLINE_COLLECTOR_HTTP_ACCESS_H

#include "collector/http/address.h"
#include "collector/options.h"
#include "collector/refusal.h"

enum { ACCESS_SECRET_LIMIT = 256 };

struct access {
    char token[ACCESS_SECRET_LIMIT + 1];
    const char *upload_key, *symbol_key; /* may be NULL */
    const char *const *hosts;
    bool on_loopback;
};

/* Fails for options that would let anyone on the network upload, or uploaders read. */
bool access_init(struct access *access, const struct collector_options *options,
                 const union address *address, struct faultline_error *error);

/* Unless the options gave a token, reads the one in the store, which it generates the first time.
 */
bool access_load_token(struct access *access, const char *root, struct faultline_error *error);

enum role {
    ROLE_ANYONE,
    ROLE_READER,          /* has the token */
    ROLE_EDITOR,          /* has the token, and is not another site's page */
    ROLE_DEBUGGER,        /* has the token, perhaps as the password of Basic authentication */
    ROLE_UPLOADER,        /* has the upload key, if there is one, and is not a page */
    ROLE_SYMBOL_UPLOADER, /* has the symbol key, and is not a page */
};

/* Refuses a request that does not have the role, or whose Host is not one of the collector's. */
bool access_check(const struct access *access, enum role role, struct MHD_Connection *connection,
                  struct refusal *refusal);

#endif
