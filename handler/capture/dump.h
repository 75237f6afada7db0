/* Storing a report as a minidump, in two stages. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_CAPTURE_DUMP_H
#define FAULTLINE_HANDLER_CAPTURE_DUMP_H

#include "handler/api/settings.h"
#include "report/minidump/output.h"

struct dump {
    const struct settings *settings;
    struct report *report;
    struct minidump_output *output;
    int fd;                     /* -1 until it is committed */
    const char *path;           /* NULL if it is in no store */
    struct store_folder folder; /* likewise its path */
    bool in_run_file;
    bool is_out_of_reach; /* the path is right, but a jail or a change of user has closed it */
    struct faultline_error error; /* why the chosen store was not used */
};

/* Call it before the report can use up its arena. */
void dump_begin(struct dump *dump, const struct settings *settings, struct report *report);

/* Writes the threads, modules and memory. It tries the run file, if the process is dying, and the
 * chosen store. A crash then tries the user's private stores, and last memory, so that the
 * reporter can at least print it. A report that is too large for the quota is shrunk first. */
void dump_commit(struct dump *dump, bool is_dying);

/* Adds the frames and the context. If that fails, the file stays as it was committed. */
void dump_complete(struct dump *dump);

void dump_enforce_quota(const struct dump *dump);

/* Takes a committed report back. */
void dump_discard(const struct dump *dump);

void dump_end(struct dump *dump);

#endif
