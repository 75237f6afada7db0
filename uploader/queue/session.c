#include "uploader/queue/session.h"

#include <string.h>

void session_add_result(struct session *session, const struct store_entry *entry,
                        struct faultline_upload_result result)
{
    char id[NAME_MAX * TEXT_PRINTABLE_GROWTH + 1];
    struct text text = TEXT_IN(id);
    text_append_printable(&text, entry->id, strlen(entry->id));
    result.id = id;
    if (result.outcome == FAULTLINE_UPLOAD_SENT || result.outcome == FAULTLINE_UPLOAD_PREVIEWED)
        session->delivered++;
    else if (session->undelivered++ == 0 && !session->stopped)
        error_set(&session->cause, FAULTLINE_ERROR_DELIVERY, "%s", result.detail);
    if (session->options.on_result)
        session->options.on_result(&result, session->options.context);
}

void session_stop(struct session *session, const struct faultline_error *cause)
{
    session->cause = *cause;
    session->stopped = true;
}
