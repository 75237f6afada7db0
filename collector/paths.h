/* The collector's files in a store.
 *
 *   @received/ID.dmp           an uploaded report, with the usual companions
 *   @received/incoming/        uploads in progress
 *   @received/symbols/         uploaded debug files, by build id
 *   @received/index.sqlite     the analysis of every report in the store
 *   @received/triage.sqlite    users' decisions, and the counts of dropped repeats
 *   @received/token            the generated token
 *   @received/scan-request     exists while another process waits for a scan of the store
 *
 * One folder holds all products, so a client chooses nothing of a path but hex digits, and the
 * quotas and uploads of a local program never touch what was received. */
#ifndef FAULTLINE_COLLECTOR_PATHS_H
#define FAULTLINE_COLLECTOR_PATHS_H

#include "base/error.h"

#include <limits.h>
#include <stdint.h>
#include <string.h>

#define PATH_INBOX "@received"
#define PATH_INCOMING PATH_INBOX "/incoming"
#define PATH_SYMBOLS PATH_INBOX "/symbols"
#define PATH_INDEX PATH_INBOX "/index.sqlite"
#define PATH_TRIAGE PATH_INBOX "/triage.sqlite"
#define PATH_TOKEN PATH_INBOX "/token"
#define PATH_SCAN_REQUEST PATH_INBOX "/scan-request"

static inline bool path_is_received(const char *dump_path)
{
    return strstr(dump_path, "/" PATH_INBOX "/") != NULL;
}

bool path_in_store(char path[PATH_MAX], const char *root, const char *below_root,
                   struct faultline_error *error);

/* What an uploaded file can hold. It gets a name, as a hard link, for each part that it has. */
enum symbol_part { SYMBOL_CODE, SYMBOL_NAMES, SYMBOL_DWARF, SYMBOL_PART_COUNT };
extern const char *const symbol_part_names[SYMBOL_PART_COUNT];

/* Fails with FAULTLINE_ERROR_ARGUMENT unless the build id is 2 to 64 bytes in lower-case hex. */
bool path_of_symbols(char path[PATH_MAX], const char *root, const char *build_id,
                     enum symbol_part part, struct faultline_error *error);

/* When that part was uploaded, in nanoseconds since 1970, or 0 if it was not. */
uint64_t path_symbols_time(const char *root, const char *build_id, enum symbol_part part);

#endif
