#include "collector/collector.h"

#include "collector/http/server.h"
#include "collector/webhook.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct collector {
    char url[ADDRESS_URL_SIZE];
    int listener; /* until the server takes it */
    struct access access;
    struct inbox inbox;
    struct analyzer analyzer;
    struct indexer indexer;
    struct webhook webhook;
    struct services services;
    struct server server;
    bool has_inbox, has_indexer;
};

static bool check_files(const struct collector_options *options, struct faultline_error *error)
{
    for (const char *const *path = options->symbol_paths; path && *path; path++)
        if (access(*path, R_OK) != 0)
            return error_from_errno(error, "cannot read the symbols in %s", *path);
    return access(options->analyzer, X_OK) == 0 ||
           error_from_errno(error, "cannot run %s", options->analyzer);
}

static bool start_listening(struct collector *collector, const struct collector_options *options,
                            struct faultline_error *error)
{
    union address address;
    if (!address_parse(&address, options->address))
        return error_set(error, FAULTLINE_ERROR_ARGUMENT, "\"%s\" is not an IP address",
                         options->address);
    if (access_init(&collector->access, options, &address, error))
        collector->listener = address_listen(address, options->port, collector->url, error);
    return collector->listener >= 0;
}

static bool start_indexing(struct collector *collector, const struct collector_options *options,
                           struct faultline_error *error)
{
    collector->analyzer.stop_fd = eventfd(0, EFD_CLOEXEC);
    if (collector->analyzer.stop_fd < 0)
        return error_from_errno(error, "cannot start the collector");
    collector->has_inbox = true;
    if (!inbox_open(&collector->inbox, options, error) ||
        !access_load_token(&collector->access, options->root, error))
        return false;
    struct history *history = &collector->inbox.index.history;
    history->records_events = options->webhook_url != NULL;
    collector->webhook = (struct webhook){
        options->webhook_url, options->public_url ? options->public_url : collector->url, history,
        collector->analyzer.stop_fd};
    collector->has_indexer = (!options->webhook_url || webhook_start(&collector->webhook, error)) &&
                             indexer_start(&collector->indexer, error);
    return collector->has_indexer;
}

struct collector *collector_start(const struct collector_options *options,
                                  struct faultline_error *error)
{
    struct collector *collector = malloc(sizeof *collector);
    if (!collector) {
        error_out_of_memory(error);
        return NULL;
    }
    *collector = (struct collector){
        .listener = -1,
        .analyzer = {options, .stop_fd = -1},
        .indexer = {&collector->inbox.index, &collector->analyzer},
        .services = {options, &collector->access, &collector->inbox, &collector->inbox.index,
                     &collector->indexer, &collector->analyzer},
        .server = {&collector->services},
    };
    sem_init(&collector->services.analyzer_slots, 0, READER_ANALYZER_LIMIT);
    sem_init(&collector->services.indexing_slots, 0, INDEXING_LIMIT);
    if (check_files(options, error) && start_listening(collector, options, error) &&
        start_indexing(collector, options, error) &&
        server_start(&collector->server, collector->listener, error)) {
        collector->listener = -1;
        return collector;
    }
    collector_stop(collector);
    return NULL;
}

const char *collector_url(const struct collector *collector)
{
    return collector->url;
}

const char *collector_token(const struct collector *collector)
{
    return collector->access.token;
}

void collector_stop(struct collector *collector)
{
    if (!collector)
        return;
    if (collector->has_inbox)
        eventfd_write(collector->analyzer.stop_fd, 1);
    server_stop(&collector->server);
    if (collector->has_indexer)
        indexer_join(&collector->indexer);
    webhook_join(&collector->webhook);
    if (collector->has_inbox) {
        inbox_close(&collector->inbox);
        close(collector->analyzer.stop_fd);
    }
    if (collector->listener >= 0)
        close(collector->listener);
    sem_destroy(&collector->services.analyzer_slots);
    sem_destroy(&collector->services.indexing_slots);
    free(collector);
}
