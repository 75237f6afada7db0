/* IPv4 and IPv6 addresses, and listening on one. */
#ifndef FAULTLINE_COLLECTOR_HTTP_ADDRESS_H
#define FAULTLINE_COLLECTOR_HTTP_ADDRESS_H

#include "base/error.h"

#include <netinet/in.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* Takes a numeric address, with or without brackets, or "localhost". It looks no name up. */
bool address_parse(union address *address, const char *text);

bool address_is_loopback(const union address *address);

/* Returns a listening socket and the URL that leads to it, or -1. */
enum { ADDRESS_URL_SIZE = 80 };
int address_listen(union address address, uint16_t port, char url[ADDRESS_URL_SIZE],
                   struct faultline_error *error);

#endif
