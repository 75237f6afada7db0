/* What a report records of its upload URL, which may hold keys. Async-signal-safe. */
#ifndef FAULTLINE_REPORT_DESTINATION_H
#define FAULTLINE_REPORT_DESTINATION_H

#include "base/text.h"

/* Returns the length of a URL without what pasting leaves around one (white space, invisible
 * characters, quotes and angle brackets), and moves `url` to its start. The others do this too. */
size_t report_destination_trim(const char **url);

/* Appends the scheme, host and port: tokens can sit in the user part, the path or the query. */
void report_destination_name(struct text *name, const char *url);

/* Tells destinations apart by scheme, host, port and path, so it survives a change of key. */
uint64_t report_destination_hash(const char *url);

#endif
