/* One call of faultline_upload(): what its steps share. */
#ifndef FAULTLINE_UPLOADER_QUEUE_SESSION_H
#define FAULTLINE_UPLOADER_QUEUE_SESSION_H

#include "store/store.h"
#include "uploader/protocols/http.h"
#include "uploader/queue/state.h"

#include <faultline/upload.h>

struct session {
    struct faultline_upload_options options; /* with the defaults filled in */
    char root[PATH_MAX];
    struct server server;
    const struct protocol *protocol;
    struct http http;
    struct faultline_upload_progress progress;

    size_t delivered, undelivered;
    unsigned consecutive_failures;
    bool stopped;                 /* no further report is to be tried */
    struct faultline_error cause; /* of the stop, or else of the first report not delivered */
};

static inline bool session_has(const struct session *session, enum faultline_upload_flag flag)
{
    return session->options.flags & flag;
}

/* Counts a report's outcome, and tells the caller. The result's id is filled in here. */
void session_add_result(struct session *session, const struct store_entry *entry,
                        struct faultline_upload_result result);

void session_stop(struct session *session, const struct faultline_error *cause);

#endif
