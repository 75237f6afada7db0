/* How long a server is to be left alone, as all uploaders of a store see it. */
#ifndef FAULTLINE_UPLOADER_QUEUE_SERVER_PAUSE_H
#define FAULTLINE_UPLOADER_QUEUE_SERVER_PAUSE_H

#include "uploader/queue/session.h"

/* Nanoseconds until the next request, and if there are any, why. What the server asked for binds
 * everyone; our own backing off binds only unattended uploads. */
uint64_t server_pause_time_left(const struct session *session, bool *server_asked,
                                struct faultline_error *why);

/* Notes that the server asked for a pause of `seconds`, or with 0 that it is down. */
bool server_pause_start(const struct session *session, uint64_t seconds, const char *reason,
                        struct faultline_error *error);

/* Notes that the server works again. */
void server_pause_end(const struct session *session);

#endif
