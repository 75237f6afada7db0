#include "report/destination.h"

#include "base/macros.h"

#include <string.h>

struct url_parts {
    const char *scheme;
    size_t scheme_length; /* with its "://" */
    const char *host;     /* and port; the path follows */
    size_t host_length, host_and_path_length;
};

static size_t padding_length(const char *start, size_t length, bool at_end)
{
    static const char *const paddings[] = {
        " ", "\t",     "\r",     "\n",     "\f",     "\v",     "\"",     "'",      "`",     "<",
        ">", "\u00a0", "\u200b", "\u2018", "\u2019", "\u201c", "\u201d", "\u3000", "\ufeff"};
    for (size_t i = 0; i < COUNT(paddings); i++) {
        size_t size = strlen(paddings[i]);
        if (size <= length &&
            memcmp(at_end ? start + length - size : start, paddings[i], size) == 0)
            return size;
    }
    return 0;
}

size_t report_destination_trim(const char **url)
{
    size_t length = strlen(*url);
    for (size_t size; (size = padding_length(*url, length, false)) > 0; length -= size)
        *url += size;
    for (size_t size; (size = padding_length(*url, length, true)) > 0;)
        length -= size;
    return length;
}

static struct url_parts split(const char *url)
{
    size_t length = report_destination_trim(&url), scheme = strcspn(url, ":/?#@");
    const char *end = url + MIN(length, strcspn(url, "?#"));
    struct url_parts parts = {url, strncmp(url + scheme, "://", 3) ? 0 : scheme + 3};
    parts.host = url + parts.scheme_length;
    /* To the last '@' before the query: people leave slashes in secret keys unescaped. */
    for (const char *at = parts.host; at < end; at++)
        if (*at == '@')
            parts.host = at + 1;
    parts.host_and_path_length = (size_t)(end - parts.host);
    parts.host_length = MIN(strcspn(parts.host, "/"), parts.host_and_path_length);
    return parts;
}

void report_destination_name(struct text *name, const char *url)
{
    struct url_parts parts = split(url);
    text_append(name, parts.scheme, parts.scheme_length);
    text_append(name, parts.host, parts.host_length);
}

uint64_t report_destination_hash(const char *url)
{
    struct url_parts parts = split(url);
    size_t length = parts.host_and_path_length;
    while (length > 0 && parts.host[length - 1] == '/')
        length--;
    return text_hash(text_hash(TEXT_HASH_START, parts.scheme, parts.scheme_length), parts.host,
                     length);
}
