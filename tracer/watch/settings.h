/* What the watcher takes from the command's environment, as the handler would. */
#ifndef FAULTLINE_TRACER_WATCH_SETTINGS_H
#define FAULTLINE_TRACER_WATCH_SETTINGS_H

#include "report/process/beacon.h"

struct watch_settings {
    struct beacon_settings report; /* for programs that do not link Faultline */
    long upload_wait_ms;
    bool is_service;
    const char *reporter, *uploader; /* paths; NULL for one that is not installed */
};

/* Fills in all but the store's root and the helpers. The strings are never freed. */
void watch_settings_read(struct watch_settings *settings);

#endif
