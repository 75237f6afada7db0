/* A request's headers and query parameters. Each is NULL if the request does not have it. */
#ifndef FAULTLINE_COLLECTOR_HEADERS_H
#define FAULTLINE_COLLECTOR_HEADERS_H

#include <microhttpd.h>

static inline const char *http_header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static inline const char *http_parameter(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
}

#endif
