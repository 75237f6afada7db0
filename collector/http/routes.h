/* Which handler answers a request, and who may call it. */
#ifndef FAULTLINE_COLLECTOR_HTTP_ROUTES_H
#define FAULTLINE_COLLECTOR_HTTP_ROUTES_H

#include "collector/http/request.h"

struct route {
    const char *method;  /* GET also serves HEAD */
    const char *pattern; /* a * matches one segment of the path; NULL matches every path */
    enum role role;
    request_handler *handle;
    const char *parameters; /* the names that its query may have, with spaces; NULL for any */
    const struct body_reader *body; /* NULL if the request may have no body */
};

/* Returns the first route that matches and fills in request->wildcards, or refuses the request. */
const struct route *route_find(struct request *request, const char *method, const char *path);

/* Refuses a query parameter that the route does not take, or that is given twice. */
bool route_check_parameters(const struct route *route, struct request *request);

#endif
