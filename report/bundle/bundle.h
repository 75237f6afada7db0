/* The zip that carries one report. Its library, faultline-bundle, needs minizip and no libcurl.
 *
 *   report.dmp              the minidump
 *   report.resolved         its .resolved companion, so that frames have names without the binaries
 *   report.json, report.txt what `faultline show` says of it
 *   attachments/NAME        the attachments, which the minidump may hold too: see report/detach.h
 */
#ifndef FAULTLINE_REPORT_BUNDLE_BUNDLE_H
#define FAULTLINE_REPORT_BUNDLE_BUNDLE_H

#include "base/file.h"
#include "base/macros.h"
#include "report/report.h"

enum { BUNDLE_ENTRY_LIMIT = 256 };
#define BUNDLE_INFLATED_LIMIT (1024 * MIB) /* for callers that have no lower one */

/* Parts of size 0 are left out. The dump must come from file_map(). */
struct bundle_parts {
    const struct report *report; /* gives the attachments and the entries' date */
    struct file_view dump, resolved, json, text;
};

/* Writes to an empty seekable file, which stays the caller's. */
bool bundle_write(const struct bundle_parts *parts, int fd, struct faultline_error *error);

/* Whether the bytes start as a zip does. Four are enough. */
bool bundle_recognize(const void *bytes, size_t size);

/* Inflates the minidump to the empty file `dump_fd`, which must be readable too, and the resolved
 * frames, if there are any, to `resolved_fd`, which may be -1. Detached attachments are put back
 * into the minidump; only that takes memory by their size. No name in the zip is used as a path. In
 * another tool's zip, the minidump is the first *.dmp. `name` is for messages.
 *
 * Fails with FAULTLINE_ERROR_LIMIT, before inflating anything, past BUNDLE_ENTRY_LIMIT entries or
 * `inflated_limit` bytes in all, and with FAULTLINE_ERROR_FORMAT if the zip is damaged or has no
 * minidump. */
bool bundle_extract(struct file_view zip, const char *name, size_t inflated_limit, int dump_fd,
                    int resolved_fd, struct faultline_error *error);

/* The same into memory, for report_load_bytes(). Close it even after a failure. */
struct bundle {
    struct file_view dump, resolved; /* the second may be empty */
};
bool bundle_open(struct bundle *bundle, struct file_view zip, const char *name,
                 struct faultline_error *error);
void bundle_close(struct bundle *bundle);

#endif
