/* An HTTP request for one report. Its body is a file, since servers want its length first. */
#ifndef FAULTLINE_UPLOADER_PROTOCOLS_REQUEST_H
#define FAULTLINE_UPLOADER_PROTOCOLS_REQUEST_H

#include "report/bundle/compressor.h"
#include "report/bundle/names.h"
#include "uploader/outgoing.h"

/* Is told of each part of the body: a text, or with NULL for the text, a file of `size` bytes. */
struct request_observer {
    void (*on_part)(void *context, const char *name, const char *text, size_t size);
    void *context;
};

struct request {
    const struct outgoing_report *outgoing;
    const char *method;
    char path[2 * NAME_SIZE]; /* appended to the server's endpoint */
    char content_type[128];
    const char *header; /* one more; may be NULL */
    int body;
    uint64_t size;
    bool gzipped;

    struct compressor compressor;
    const struct request_observer *observer; /* may be NULL */
    bool failed;
    struct faultline_error *error;
};

/* Has `write_request` write a POST for the report. Release the request even after a failure. */
bool request_build(struct request *request, const struct outgoing_report *outgoing,
                   void (*write_request)(struct request *), const struct request_observer *observer,
                   struct faultline_error *error);
void request_release(struct request *request);

/* For protocols. After a failure these do nothing. */

/* Appends a few lines of framing to a gzipped body. */
__attribute__((format(printf, 2, 3))) void request_print(struct request *request,
                                                         const char *format, ...);

/* Append content to a gzipped body. `name` is for the observer. NULL text means out of memory. */
void request_add_text(struct request *request, const char *name, const char *text);
void request_add_file(struct request *request, const char *name, struct file_view content);

/* Makes the report's bundle the whole body. */
void request_set_bundle(struct request *request);

#endif
