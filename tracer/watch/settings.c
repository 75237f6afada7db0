#include "tracer/watch/settings.h"

#include "report/destination.h"
#include "store/environment.h"
#include "store/path.h"

#include <faultline/faultline.h>

#include <stdlib.h>

/* For the uploader, which inherits our environment but not our working directory. */
static void tidy_variables(struct arena *arena, unsigned long flags)
{
    static const char *const names[] = {"FAULTLINE_URL", "FAULTLINE_PROTOCOL",
                                        "FAULTLINE_UPLOAD_KEY", "FAULTLINE_CA_FILE"};
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *value = environment_text(arena, NULL, names[i]);
        if (value)
            setenv(names[i], value, 1);
    }
    char path[PATH_MAX];
    const char *ca_file = environment_text(arena, NULL, "FAULTLINE_CA_FILE");
    if (ca_file && store_absolute_root(path, ca_file, NULL))
        setenv("FAULTLINE_CA_FILE", path, 1);
    if (flags & FAULTLINE_SEND_NO_SHUTDOWN)
        setenv("FAULTLINE_UPLOAD_NO_SHUTDOWN", "1", 1);
    unsetenv("LD_PRELOAD");
}

void watch_settings_read(struct watch_settings *settings)
{
    static struct arena arena = {.supplier = &arena_heap};
    static char destination[ENVIRONMENT_NAME_LIMIT + 1];
    struct beacon_settings *report = &settings->report;
    report->flags = environment_flags(&arena);
    report->product = environment_name(&arena, NULL, "FAULTLINE_PRODUCT");
    report->version = environment_name(&arena, NULL, "FAULTLINE_VERSION");
    report->destination = destination;
    const char *url = environment_text(&arena, NULL, "FAULTLINE_URL");
    if (url) {
        struct text name = TEXT_IN(destination);
        report_destination_name(&name, url);
        report->destination_hash = report_destination_hash(url);
    }
    settings->upload_wait_ms = environment_upload_wait(&arena);
    settings->is_service = getenv("INVOCATION_ID") != NULL;
    tidy_variables(&arena, report->flags);
}
