/* Sends the input to a whole collector, over a connection, as one or more HTTP requests. */
#include "tests/fuzz/fuzz.h"

#include "base/macros.h"
#include "collector/collector.h"
#include "collector/http/address.h"
#include "store/store.h"
#include "tests/support/folder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct collector *collector;
static union address address;

/* Symbolizing has fuzz targets of its own, so here it always fails. */
static struct collector_options options = {
    .address = "127.0.0.1",
    .token = "token",
    .symbol_key = "key",
    .analyzer = "/bin/false",
    .limits = {MIB, MIB, 1024 * MIB, MIB, .connections = 16, .analysis_seconds = 10, MIB},
};

static void stop(void)
{
    collector_stop(collector);
}

static void start(void)
{
    options.root = folder_root();
    if (!(collector = collector_start(&options, NULL)) ||
        !address_parse(&address, options.address) || atexit(stop) != 0)
        abort();
    const char *port = strrchr(collector_url(collector), ':') + 1;
    address.v4.sin_port = htons((uint16_t)strtoul(port, NULL, 10));
}

/* Or a dump that came before would be a repeat, and never be stored. */
static void empty_store(void)
{
    struct store_scan scan;
    if (!store_scan(options.root, &scan, NULL))
        abort();
    for (size_t i = 0; i < scan.count; i++)
        store_remove(scan.entries[i].path, NULL);
    store_scan_release(&scan);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (!collector)
        start();
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* The fuzzer's timer interrupts calls that wait. */
    if (TEMP_FAILURE_RETRY(connect(fd, &address.any, sizeof address)) != 0 && errno != EISCONN)
        abort();
    (void)send(fd, bytes, size, MSG_NOSIGNAL); /* the server may well hang up first */
    shutdown(fd, SHUT_WR);
    char reply[16 * KIB];
    while (TEMP_FAILURE_RETRY(read(fd, reply, sizeof reply)) > 0)
        continue;
    close(fd);
    empty_store();
    return 0;
}
