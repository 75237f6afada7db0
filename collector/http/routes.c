/* Every URL of the collector. To add one, write its handler, declare it in handlers.h, and add a
 * row to the table below. */
#include "collector/http/routes.h"

#include "base/macros.h"
#include "collector/http/handlers.h"

#include <string.h>

#define FILTER "product version search annotation call_path days"
#define LIST FILTER " signature status trend sort offset limit"

static const struct route routes[] = {
    {"GET", "/api/status", ROLE_READER, handle_status, ""},
    {"GET", "/api/groups", ROLE_READER, handle_groups, LIST},
    {"GET", "/api/groups/*", ROLE_READER, handle_group, FILTER},
    {"PATCH", "/api/groups/*", ROLE_EDITOR, handle_group_change, "", &small_body_reader},

    {"GET", "/api/reports", ROLE_READER, handle_reports, LIST},
    {"GET", "/api/reports/*", ROLE_READER, handle_report, ""},
    {"GET", "/api/reports/*/*", ROLE_READER, handle_report_file, "name"},
    {"GET", "/api/reports/*/attachments/*", ROLE_READER, handle_attachment, "name"},

    {"GET", "/api/missing-symbols", ROLE_READER, handle_missing_symbols, LIST},
    {"GET", "/api/symbols/*", ROLE_SYMBOL_UPLOADER, handle_symbol_status, ""},
    {"PUT", "/api/symbols/*", ROLE_SYMBOL_UPLOADER, handle_symbol_upload, "", &symbol_reader},
    {"GET", "/buildid/*/*", ROLE_DEBUGGER, handle_debuginfod},

    {"GET", "/", ROLE_ANYONE, handle_start_page},
    {"GET", "/*", ROLE_ANYONE, handle_page_file},

    {"POST", NULL, ROLE_UPLOADER, handle_upload, NULL, &upload_reader},
    {"PUT", NULL, ROLE_UPLOADER, handle_upload, NULL, &upload_reader},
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
        request->wildcards[0][0] = '\0';
    }
    if (is_known_method)
        REFUSE(&request->refusal, MHD_HTTP_NOT_FOUND, "there is no such page");
    else
        REFUSE(&request->refusal, MHD_HTTP_METHOD_NOT_ALLOWED, "that method is not allowed");
    return NULL;
}

static bool has_word(const char *words, const char *word)
{
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return true;
    }
    return false;
}

struct parameter_check {
    struct request *request;
    const char *allowed;
};

/* A parameter that was ignored would give more results than the caller asked for. */
static enum MHD_Result check_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                       const char *value)
{
    (void)kind;
    const struct parameter_check *check = context;
    struct refusal *refusal = &check->request->refusal;
    if (strcmp(name, "token") == 0 || strcmp(name, "key") == 0 || (!name[0] && !value))
        return MHD_YES;
    if (!has_word(check->allowed, name))
        REFUSE(refusal, MHD_HTTP_BAD_REQUEST, "there is no parameter \"%s\"; this URL takes %s%s",
               name, check->allowed[0] ? "these: " : "none", check->allowed);
    else if (!value || value != http_parameter(check->request->connection, name))
        REFUSE(refusal, MHD_HTTP_BAD_REQUEST, "%s must have exactly one value", name);
    return refusal->status ? MHD_NO : MHD_YES;
}

bool route_check_parameters(const struct route *route, struct request *request)
{
    if (route->parameters)
        MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, check_parameter,
                                  &(struct parameter_check){request, route->parameters});
    return !request->refusal.status;
}
