#include "collector/http/address.h"

#include "base/text.h"

#include <arpa/inet.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

bool address_parse(union address *address, const char *text)
{
    *address = (union address){.v6.sin6_family = AF_INET};
    if (strcasecmp(text, "localhost") == 0)
        text = "127.0.0.1";
    if (inet_pton(AF_INET, text, &address->v4.sin_addr) == 1)
        return true;

    char bare[INET6_ADDRSTRLEN];
    size_t length = strlen(text);
    int bracket = text[0] == '[' && text[length - 1] == ']';
    address->any.sa_family = AF_INET6;
    return text_print(bare, sizeof bare, "%.*s", (int)length - 2 * bracket, text + bracket) &&
           inet_pton(AF_INET6, bare, &address->v6.sin6_addr) == 1;
}

bool address_is_loopback(const union address *address)
{
    if (address->any.sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
    return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static void format_url(char url[ADDRESS_URL_SIZE], const union address *address)
{
    char host[INET6_ADDRSTRLEN];
    if (address->any.sa_family == AF_INET6)
        text_print(url, ADDRESS_URL_SIZE, "http://[%s]:%u/",
                   inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof host),
                   ntohs(address->v6.sin6_port));
    else
        text_print(url, ADDRESS_URL_SIZE, "http://%s:%u/",
                   inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof host),
                   ntohs(address->v4.sin_port));
}

int address_listen(union address address, uint16_t port, char url[ADDRESS_URL_SIZE],
                   struct faultline_error *error)
{
    *(address.any.sa_family == AF_INET6 ? &address.v6.sin6_port : &address.v4.sin_port) =
        htons(port);
    format_url(url, &address);

    socklen_t size = sizeof address;
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, &address.any, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, &address.any, &size) == 0) {
        format_url(url, &address);
        return fd;
    }
    error_from_errno(error, "cannot listen on %s", url);
    if (fd >= 0)
        close(fd);
    return -1;
}
