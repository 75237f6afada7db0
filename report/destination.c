#include "report/destination.h"

#include <string.h>

struct url_parts {
    size_t scheme_length; /* with its "://" */
    const char *host;     /* and port; the path follows */
    size_t host_length;
};

static struct url_parts split(const char *url)
{
    size_t scheme = strcspn(url, ":/?#@");
    struct url_parts parts = {.scheme_length = strncmp(url + scheme, "://", 3) ? 0 : scheme + 3};
    parts.host = url + parts.scheme_length;
    /* To the last '@' before the query: people leave slashes in secret keys unescaped. */
    for (const char *at = parts.host; *at && *at != '?' && *at != '#'; at++)
        if (*at == '@')
            parts.host = at + 1;
    parts.host_length = strcspn(parts.host, "/?#");
    return parts;
}

void report_destination_name(struct text *name, const char *url)
{
    struct url_parts parts = split(url);
    text_append(name, url, parts.scheme_length);
    text_append(name, parts.host, parts.host_length);
}

uint64_t report_destination_hash(const char *url)
{
    struct url_parts parts = split(url);
    size_t length = strcspn(parts.host, "?#");
    while (length > 0 && parts.host[length - 1] == '/')
        length--;
    return text_hash(text_hash(TEXT_HASH_START, url, parts.scheme_length), parts.host, length);
}
