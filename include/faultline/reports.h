/* Reading stored reports. Link with libfaultline-reports.
 *
 * Nothing here is async-signal-safe. A list or a report belongs to one thread at a time, and owns
 * every pointer that it gives out. Later releases may add members to the end of any structure.
 * An `error` may be NULL. */
#ifndef FAULTLINE_REPORTS_H
#define FAULTLINE_REPORTS_H

#include <faultline/error.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct faultline_list;

struct faultline_entry {
    const char *id, *path;
    const char *state; /* "pending", "sent" or "rejected" */
    const char *product, *version;
    uint64_t time; /* nanoseconds since 1970 */
};

/* Lists a store, newest first. With NULL it is the one that `faultline list` reads. A store that
 * does not exist yet is empty. Returns NULL on failure. */
FAULTLINE_API struct faultline_list *faultline_list_open(const char *directory,
                                                         struct faultline_error *error);
/* Returns NULL past the last. */
FAULTLINE_API const struct faultline_entry *faultline_list_entry(const struct faultline_list *list,
                                                                 size_t index);
FAULTLINE_API void faultline_list_close(struct faultline_list *list); /* accepts NULL */

struct faultline_report;

struct faultline_read_options {
    size_t size;                     /* sizeof(struct faultline_read_options) */
    const char *const *symbol_paths; /* files and folders, ending in NULL; may be NULL */
    const char *sysroot;             /* may be NULL */
    bool full;                       /* add what `faultline show --full` does */
    bool debuginfod;                 /* ask the servers in $DEBUGINFOD_URLS */
};

/* Reads, symbolizes and diagnoses a minidump or a core file. `options` may be NULL. Returns NULL on
 * failure: FAULTLINE_ERROR_NOT_FOUND without such a file, FAULTLINE_ERROR_FORMAT if none of it is
 * readable. */
FAULTLINE_API struct faultline_report *
faultline_report_open(const char *path, const struct faultline_read_options *options,
                      struct faultline_error *error);
FAULTLINE_API void faultline_report_close(struct faultline_report *report); /* accepts NULL */

struct faultline_thread {
    uint32_t tid;
    const char *name;
    bool crashed;
    const char *stop_reason;
    size_t frame_count;
};

struct faultline_frame {
    uint64_t pc, offset;
    const char *module, *function, *file; /* NULL if unknown */
    uint32_t line;                        /* 0 if unknown */
    const char *trust;
    bool inlined;
};

/* Frames run from the innermost. Both return NULL past the last. */
FAULTLINE_API const struct faultline_thread *
faultline_report_thread(const struct faultline_report *report, size_t thread);
FAULTLINE_API const struct faultline_frame *
faultline_report_frame(const struct faultline_report *report, size_t thread, size_t frame);

/* Everything in `faultline show --json` is reached by a JSON Pointer (RFC 6901), such as
 * "/diagnosis/kind", "/annotations/user" or "/breadcrumbs/0/message".
 *
 * A string comes as it is, and any other value as JSON; "" gives the whole document. Returns NULL
 * for a value that is absent or null, or if memory ran out. Text from a crash is valid UTF-8, but
 * can hold control characters. */
FAULTLINE_API const char *faultline_report_get(struct faultline_report *report,
                                               const char *pointer);

/* The number of an array's elements or of an object's members; otherwise 0. */
FAULTLINE_API size_t faultline_report_count(struct faultline_report *report, const char *pointer);

/* The name of an object's member, or NULL past the last. */
FAULTLINE_API const char *faultline_report_key(struct faultline_report *report, const char *pointer,
                                               size_t index);

/* The bytes of the attachment that "/attachments/INDEX" describes, or NULL past the last. */
FAULTLINE_API const void *faultline_report_attachment(const struct faultline_report *report,
                                                      size_t index, size_t *size);

#ifdef __cplusplus
}
#endif

#endif
