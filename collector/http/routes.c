/* Every URL of the collector. To add one, write its handler, declare it in handlers.h, and add a
 * row to the table below. */
#include "collector/http/routes.h"

#include "base/macros.h"
#include "collector/http/handlers.h"

#include <string.h>

static const struct route routes[] = {
    {"GET", "/api/groups", ROLE_READER, handle_groups},
    {"GET", "/api/reports", ROLE_READER, handle_reports},
    {"GET", "/api/reports/*", ROLE_READER, handle_report},
    {"GET", "/api/reports/*/*", ROLE_READER, handle_report_file},
    {"GET", "/api/reports/*/attachments/*", ROLE_READER, handle_attachment},

    {"GET", "/", ROLE_READER, handle_start_page},
    {"GET", "/*", ROLE_ANYONE, handle_page_file},

    {"POST", NULL, ROLE_UPLOADER, handle_upload, &upload_reader},
    {"PUT", NULL, ROLE_UPLOADER, handle_upload, &upload_reader},
};

static bool path_matches(struct request *request, const char *pattern, const char *path)
{
    for (size_t wildcard = 0; *pattern; pattern++) {
        if (*pattern != '*') {
            if (*pattern != *path++)
                return false;
            continue;
        }
        size_t length = strcspn(path, "/");
        if (length == 0 || !text_print(request->wildcards[wildcard++], sizeof request->wildcards[0],
                                       "%.*s", (int)length, path))
            return false;
        path += length;
    }
    return *path == '\0';
}

const struct route *route_find(struct request *request, const char *method, const char *path)
{
    if (strcmp(method, "HEAD") == 0)
        method = "GET";
    bool is_known_method = false;
    for (const struct route *route = routes; route < routes + COUNT(routes); route++) {
        if (strcmp(route->method, method) != 0)
            continue;
        if (!route->pattern || path_matches(request, route->pattern, path))
            return route;
        is_known_method = true;
    }
    if (is_known_method)
        REFUSE(&request->refusal, MHD_HTTP_NOT_FOUND, "there is no such page");
    else
        REFUSE(&request->refusal, MHD_HTTP_METHOD_NOT_ALLOWED, "that method is not allowed");
    return NULL;
}
