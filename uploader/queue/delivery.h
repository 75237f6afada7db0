/* Sending one report, and recording what came of it. */
#ifndef FAULTLINE_UPLOADER_QUEUE_DELIVERY_H
#define FAULTLINE_UPLOADER_QUEUE_DELIVERY_H

#include "uploader/queue/session.h"

/* The caller holds the report's lock and has checked that it may go. Both conclude the report, and
 * stop the session if the next one would fare no better. */
void delivery_send(struct session *session, const struct store_entry *entry);
void delivery_preview(struct session *session, const struct store_entry *entry);

#endif
