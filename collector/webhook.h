/* The thread that tells a chat channel about new and regressed groups.
 *
 * Events wait in triage.sqlite until the server accepts them, so they outlast a restart. All that
 * are waiting go in one message, as {"text": ...}, which Slack and Mattermost both take. */
#ifndef FAULTLINE_COLLECTOR_WEBHOOK_H
#define FAULTLINE_COLLECTOR_WEBHOOK_H

#include "collector/index/history.h"

/* Set the first four, and zero the rest. */
struct webhook {
    const char *url;
    const char *public_url; /* of the pages */
    struct history *history;
    int stop_fd; /* ends the thread once it is readable */

    void *curl;
    pthread_t thread;
};

bool webhook_start(struct webhook *webhook, struct faultline_error *error);

/* Accepts a webhook that has not started. */
void webhook_join(struct webhook *webhook);

#endif
