#include "collector/http/pages.h"

#include "base/macros.h"
#include "collector/embed.h"

#include <string.h>

EMBED_TEXT(page_index, "pages/index.html");
EMBED_TEXT(page_style, "pages/style.css");
EMBED_TEXT(page_icon, "pages/icon.svg");
EMBED_TEXT(page_main, "pages/main.js");
EMBED_TEXT(page_links, "pages/links.js");
EMBED_TEXT(page_elements, "pages/elements.js");
EMBED_TEXT(page_plot, "pages/plot.js");
EMBED_TEXT(page_groups, "pages/groups.js");
EMBED_TEXT(page_stack, "pages/stack.js");
EMBED_TEXT(page_report, "pages/report.js");

#define SCRIPT "text/javascript; charset=utf-8"

static const struct page pages[] = {
    {"/", "text/html; charset=utf-8", page_index, false},
    {"/style.css", "text/css; charset=utf-8", page_style, true},
    {"/icon.svg", "image/svg+xml", page_icon, true},
    {"/main.js", SCRIPT, page_main, true},
    {"/links.js", SCRIPT, page_links, true},
    {"/elements.js", SCRIPT, page_elements, true},
    {"/plot.js", SCRIPT, page_plot, true},
    {"/groups.js", SCRIPT, page_groups, true},
    {"/stack.js", SCRIPT, page_stack, true},
    {"/report.js", SCRIPT, page_report, true},
};

const struct page *page_find(const char *path)
{
    for (size_t i = 0; i < COUNT(pages); i++)
        if (strcmp(pages[i].path, path) == 0)
            return &pages[i];
    return NULL;
}

enum MHD_Result page_serve(const struct page *page, struct MHD_Connection *connection)
{
    struct MHD_Response *response = MHD_create_response_from_buffer(
        strlen(page->text), (void *)page->text, MHD_RESPMEM_PERSISTENT);
    return http_reply(connection, MHD_HTTP_OK, response, page->type, NULL);
}
