/* The routes that serve the files of pages/. These hold no data: they fetch it from /api/. */
#include "base/macros.h"
#include "collector/embed.h"
#include "collector/http/handlers.h"

#include <string.h>

EMBED_TEXT(page_index, "pages/index.html");
EMBED_TEXT(page_style, "pages/style.css");
EMBED_TEXT(page_icon, "pages/icon.svg");
EMBED_TEXT(page_controls, "pages/controls.js");
EMBED_TEXT(page_elements, "pages/elements.js");
EMBED_TEXT(page_group, "pages/group.js");
EMBED_TEXT(page_groups, "pages/groups.js");
EMBED_TEXT(page_links, "pages/links.js");
EMBED_TEXT(page_main, "pages/main.js");
EMBED_TEXT(page_names, "pages/names.js");
EMBED_TEXT(page_patch, "pages/patch.js");
EMBED_TEXT(page_plot, "pages/plot.js");
EMBED_TEXT(page_report, "pages/report.js");
EMBED_TEXT(page_server, "pages/server.js");
EMBED_TEXT(page_stack, "pages/stack.js");
EMBED_TEXT(page_symbols, "pages/symbols.js");
EMBED_TEXT(page_triage, "pages/triage.js");

#define SCRIPT "text/javascript; charset=utf-8"

static const struct {
    const char *name, *type, *text;
} files[] = {
    {"style.css", "text/css; charset=utf-8", page_style},
    {"icon.svg", "image/svg+xml", page_icon},
    {"controls.js", SCRIPT, page_controls},
    {"elements.js", SCRIPT, page_elements},
    {"group.js", SCRIPT, page_group},
    {"groups.js", SCRIPT, page_groups},
    {"links.js", SCRIPT, page_links},
    {"main.js", SCRIPT, page_main},
    {"names.js", SCRIPT, page_names},
    {"patch.js", SCRIPT, page_patch},
    {"plot.js", SCRIPT, page_plot},
    {"report.js", SCRIPT, page_report},
    {"server.js", SCRIPT, page_server},
    {"stack.js", SCRIPT, page_stack},
    {"symbols.js", SCRIPT, page_symbols},
    {"triage.js", SCRIPT, page_triage},
};

static enum MHD_Result reply(struct request *request, unsigned status, const char *type,
                             const char *text)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT);
    return http_reply(request->connection, status, response, type, NULL);
}

/* A link that people share has no token. The page then uses the one that the browser remembers, or
 * asks for it, so it is the body of the 401 too. */
enum MHD_Result handle_start_page(struct request *request)
{
    bool is_reader = access_check(request->services->access, ROLE_READER, request->connection,
                                  &request->refusal);
    return reply(request, is_reader ? MHD_HTTP_OK : MHD_HTTP_UNAUTHORIZED,
                 "text/html; charset=utf-8", page_index);
}

enum MHD_Result handle_page_file(struct request *request)
{
    for (size_t i = 0; i < COUNT(files); i++)
        if (strcmp(files[i].name, request->wildcards[0]) == 0)
            return reply(request, MHD_HTTP_OK, files[i].type, files[i].text);
    return http_reply_line(request->connection, MHD_HTTP_NOT_FOUND, "there is no such page");
}
