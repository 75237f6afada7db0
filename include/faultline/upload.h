/* Sending stored reports to a server. Link with -lfaultline-upload.
 *
 * An application that only wants its crashes delivered needs none of this: it gives
 * faultline_init() a URL. This is for tools, and for applications that choose the moment. */
#ifndef FAULTLINE_UPLOAD_H
#define FAULTLINE_UPLOAD_H

#include <faultline/error.h>

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum faultline_upload_flag {
    FAULTLINE_UPLOAD_DRY_RUN = 1,        /* send nothing and change nothing: describe instead */
    FAULTLINE_UPLOAD_FRAMES_ONLY = 2,    /* send no memory and no register contents */
    FAULTLINE_UPLOAD_RETRY_REJECTED = 4, /* also send what a server has refused before */
    FAULTLINE_UPLOAD_IGNORE_CONSENT = 8, /* also send what its application has no consent for */
    /* Nobody asked for this upload: back off after failures, and pass over reports that were meant
     * for another server, that lack consent, or that are of the kind "killed" or "no-shutdown". */
    FAULTLINE_UPLOAD_UNATTENDED = 16,
    FAULTLINE_UPLOAD_NO_SHUTDOWN = 32, /* send those two kinds even so */
    FAULTLINE_UPLOAD_NO_WAIT = 64      /* when backing off, return at once even if that ends soon */
};

enum faultline_upload_outcome {
    FAULTLINE_UPLOAD_SENT,     /* `detail` is the server's id for it, or "" */
    FAULTLINE_UPLOAD_REJECTED, /* `detail` is the reason, as for the next two */
    FAULTLINE_UPLOAD_FAILED,   /* it stays pending */
    FAULTLINE_UPLOAD_HELD,     /* it was not tried, and stays pending */
    FAULTLINE_UPLOAD_PREVIEWED /* `detail` is lines that say what would be sent */
};

/* Its strings are printable UTF-8 without keys, and last until the callback returns. */
struct faultline_upload_result {
    const char *id;
    enum faultline_upload_outcome outcome;
    const char *detail;
    int shrunk; /* the server found it too large, and a smaller report was sent */
};

struct faultline_upload_progress {
    size_t report, report_count; /* counted from 1 */
    uint64_t bytes_sent, byte_count;
};

/* Zero it and set `size`. A string left NULL is taken from the variable named beside it. */
struct faultline_upload_options {
    size_t size; /* sizeof(struct faultline_upload_options) */

    const char *url;       /* FAULTLINE_URL */
    const char *protocol;  /* FAULTLINE_PROTOCOL: "breakpad", "sentry", "zip" or "s3" */
    const char *key;       /* FAULTLINE_UPLOAD_KEY: a bearer token, for breakpad and zip */
    const char *ca_file;   /* FAULTLINE_CA_FILE: trust these authorities, not the system's */
    const char *directory; /* FAULTLINE_DIR, or else the default store */

    const char *product; /* only the reports of the program that gave faultline_init() this name */
    const char *folder;  /* or only those in this folder of the store */
    const char *const *reports; /* only these ids, prefixes or "latest", ending in NULL */
    const char *save_directory; /* a dry run leaves each request's body here; may be NULL */
    unsigned flags;
    unsigned timeout_seconds; /* how long a server may be silent; 0 means 30 */

    void (*on_result)(const struct faultline_upload_result *result, void *context);
    /* Returning other than 0 ends the upload. What was not delivered stays pending. */
    int (*on_progress)(const struct faultline_upload_progress *progress, void *context);
    void *context;
};

/* Sends the pending reports, and returns when each has been tried or the server has failed. It may
 * be called from any thread, and while other threads or processes upload from the same store.
 *
 * Returns FAULTLINE_OK only if all were delivered. Otherwise *error, if given, names the cause:
 * FAULTLINE_ERROR_ARGUMENT for a missing or bad URL or option, FAULTLINE_ERROR_NOT_FOUND for an
 * unknown report, FAULTLINE_ERROR_DELIVERY if reports remain, and FAULTLINE_ERROR_MEMORY or
 * FAULTLINE_ERROR_SYSTEM for trouble on this machine. No failure loses a report. */
FAULTLINE_API enum faultline_status faultline_upload(const struct faultline_upload_options *options,
                                                     struct faultline_error *error);

#ifdef __cplusplus
}
#endif

#endif
