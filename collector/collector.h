/* The collector: a server that takes uploads into a store, and shows them in pages and as JSON.
 *
 * Each folder uses only those above it:
 *
 *   analyzer/   the child process that symbolizes reports
 *   index/      what is known about each report, and what users decided about groups
 *   query/      lists of groups and reports, as JSON
 *   intake/     from the body of an upload to files in the store
 *   http/       the server; routes.c lists every URL
 *   pages/      the files that a browser loads */
#ifndef FAULTLINE_COLLECTOR_COLLECTOR_H
#define FAULTLINE_COLLECTOR_COLLECTOR_H

#include "base/error.h"
#include "collector/options.h"

/* Serves from threads of its own until it is stopped. Later errors go to stderr. */
struct collector *collector_start(const struct collector_options *options,
                                  struct faultline_error *error);

/* The URL that takes uploads, and the token that reading needs. */
const char *collector_url(const struct collector *collector);
const char *collector_token(const struct collector *collector);

/* Accepts NULL. */
void collector_stop(struct collector *collector);

#endif
