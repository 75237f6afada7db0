/* A report in the form in which it may leave the machine. */
#ifndef FAULTLINE_UPLOADER_OUTGOING_H
#define FAULTLINE_UPLOADER_OUTGOING_H

#include "report/bundle/bundle.h"
#include "uploader/privacy/reduce.h"

struct outgoing_options {
    const char *path;                /* a minidump, a core file or a bundle */
    const char *scratch_beside;      /* as for scratch_open() */
    const char *const *symbol_paths; /* ending in NULL; may be NULL */
    bool frames_only;                /* a report that asks for it gets it regardless */
    bool consent_given;              /* noted in a report that lacked it, so it can be forwarded */
    bool resolve;                    /* symbolize it now if that has not been done */
    enum shrink_step shrink;
};

struct outgoing_report {
    struct outgoing_options options;
    struct file_view source;   /* the minidump that `report` was read from */
    struct file_view dump;     /* the one to send: the same, or without its large attachments */
    struct file_view resolved; /* the names of its frames; may be empty */
    struct report *report;     /* includes what a collector received beside the dump */
    bool reduced;              /* it has lost memory */
};

/* Close it even after a failure. */
bool outgoing_open(struct outgoing_report *outgoing, const struct outgoing_options *options,
                   struct faultline_error *error);
void outgoing_close(struct outgoing_report *outgoing);

/* Symbolizes the report and writes its bundle to an empty seekable file. */
bool outgoing_write_bundle(const struct outgoing_report *outgoing, int fd,
                           struct faultline_error *error);

#endif
