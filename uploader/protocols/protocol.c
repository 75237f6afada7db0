#include "uploader/protocols/protocol.h"

#include <string.h>

static const struct protocol *const protocols[] = {&protocol_breakpad, &protocol_sentry,
                                                   &protocol_zip, &protocol_s3};

static const struct protocol *find_by_url(const struct server_url *url)
{
    for (size_t i = 0; i < COUNT(protocols); i++)
        if (protocols[i]->recognize && protocols[i]->recognize(url))
            return protocols[i];
    return &protocol_breakpad;
}

static const struct protocol *find_by_name(const char *name, struct faultline_error *error)
{
    char names[128];
    struct text known = TEXT_IN(names);
    for (size_t i = 0; i < COUNT(protocols); i++) {
        if (strcasecmp(name, protocols[i]->name) == 0)
            return protocols[i];
        text_format(&known, "%s%s", i > 0 ? ", " : "", protocols[i]->name);
    }
    error_set(error, FAULTLINE_ERROR_ARGUMENT, "unknown protocol \"%s\": use one of %s", name,
              names);
    return NULL;
}

const struct protocol *protocol_select(struct server *server, const char *name,
                                       struct faultline_error *error)
{
    name = server_trim(server, name);
    const struct protocol *protocol = name ? find_by_name(name, error) : find_by_url(&server->url);
    bool configured = false;
    if (protocol && protocol != &protocol_s3 && protocol_s3.recognize(&server->url))
        error_set(error, FAULTLINE_ERROR_ARGUMENT, "an s3:// URL needs the s3 protocol");
    else if (protocol)
        configured = protocol->configure(server, error);
    if (server->arena.exhausted)
        configured = error_out_of_memory(error);
    return configured ? protocol : NULL;
}
