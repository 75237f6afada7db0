/* Where reports live. Async-signal-safe, apart from choosing a root.
 *
 *   ROOT/PROGRAM/ID.dmp       the report; never changed once its process has ended
 *   ROOT/PROGRAM/ID.run.dmp   a run file: a report only once it begins with a minidump header
 *   ROOT/PROGRAM/ID.SUFFIX    a report's companions, below
 *
 * Any *.dmp below the root counts as a report, and its name is its id. */
#ifndef FAULTLINE_STORE_PATH_H
#define FAULTLINE_STORE_PATH_H

#include "base/error.h"
#include "base/text.h"

#include <limits.h>
#include <sys/stat.h>

#define STORE_DUMP_SUFFIX ".dmp"
#define STORE_RUN_SUFFIX ".run.dmp"
#define STORE_PARTIAL_SUFFIX ".part" /* any file still being written */
#define STORE_CONSENT_NAME "consent" /* in a program's folder: the user's latest answer */

enum store_companion {
    COMPANION_RESOLVED, /* ".resolved": the symbolized frames */
    COMPANION_RETRY,    /* ".retry": failed attempts at uploading */
    COMPANION_SENT,     /* ".sent": a server accepted it */
    COMPANION_REJECTED, /* ".rejected": a server refused it */
    COMPANION_FORM,     /* ".form": what came beside the dump in an upload */
    COMPANION_COUNT
};
extern const char *const store_companion_suffixes[COMPANION_COUNT];

bool store_companion_path(char path[PATH_MAX], const char *dump_path,
                          enum store_companion companion);

/* The length of the id with which a file name, or a path, begins; 0 if it is not a dump's. */
size_t store_id_length(const char *name);

/* Whether a path is spelt as one below the root. */
bool store_holds_path(const char *root, const char *path);

/* Makes a path absolute, since the process may change its directory. */
bool store_absolute_root(char root[PATH_MAX], const char *path, struct faultline_error *error);

/* $FAULTLINE_DIR, $XDG_STATE_HOME/faultline, ~/.local/state/faultline, or else, for a service with
 * no home, the first of store_private_root(). The result is absolute, and need not exist yet. */
bool store_default_root(char root[PATH_MAX], struct faultline_error *error);

/* The current user's stores of last resort, in /var/tmp and /tmp. Fails past the last index. */
enum { STORE_PRIVATE_ROOT_SIZE = 32 };
bool store_private_root(char root[STORE_PRIVATE_ROOT_SIZE], unsigned index);

bool store_is_private_root(const char *root);

/* Refuses a private root that is a link, someone else's, or open to others. `status` may be NULL.
 */
bool store_check_private_root(const char *root, const struct stat *status,
                              struct faultline_error *error);

/* The same for any root that exists, by its path. */
bool store_check_root(const char *root, struct faultline_error *error);

/* Creates the root if need be, and checks it. */
bool store_create_root(const char *root, struct faultline_error *error);

/* The name of a program's folder: its product, made safe as a file name. `identity` tells apart
 * programs of one name, and may be NULL. */
enum { STORE_PROGRAM_SIZE = 80 };
void store_program_name(char name[STORE_PROGRAM_SIZE], const char *product, const char *identity);

#endif
