/* The files of pages/, which hold no report's data. They fetch it from the API. */
#ifndef FAULTLINE_COLLECTOR_HTTP_PAGES_H
#define FAULTLINE_COLLECTOR_HTTP_PAGES_H

#include "collector/http/reply.h"

struct page {
    const char *path, *type, *text;
    bool is_public; /* a browser fetches it by itself, and so without the token */
};

/* NULL if there is none. */
const struct page *page_find(const char *path);

enum MHD_Result page_serve(const struct page *page, struct MHD_Connection *connection);

#endif
