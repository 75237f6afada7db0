/* How a collector is configured. */
#ifndef FAULTLINE_COLLECTOR_OPTIONS_H
#define FAULTLINE_COLLECTOR_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

/* Sizes are in bytes. None may be 0. */
struct collector_limits {
    uint64_t body;        /* of one request, as sent */
    uint64_t inflated;    /* of a gzipped body, and of all that a zip holds */
    uint64_t disk;        /* of all reports in the store */
    uint64_t symbol_file; /* of one uploaded debug file */
    uint64_t connections;
    uint64_t analysis_seconds, analysis_memory; /* for one report */
};

/* What these point to must outlive the collector. Lists end in NULL, and may be NULL. */
struct collector_options {
    const char *root;    /* the store */
    const char *address; /* an IPv4 or IPv6 address to listen on */
    uint16_t port;       /* 0 for any free one */

    const char *token;        /* for reading; NULL for the one that is kept in the store */
    const char *upload_key;   /* may be NULL on loopback, if there are no `hosts` */
    const char *symbol_key;   /* NULL to take no debug files */
    const char *const *hosts; /* further names by which the server is reached */

    const char *webhook_url; /* may be NULL */
    const char
        *public_url; /* for links in the webhook's messages; NULL for the listening address */

    const char *analyzer; /* the path of faultline-analyze */
    const char *const *symbol_paths;
    bool debuginfod;
    bool reindex; /* build the index anew */

    struct collector_limits limits;
};

#endif
