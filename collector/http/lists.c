/* The routes that list groups and reports. */
#include "collector/http/handlers.h"
#include "collector/index/queries.h"

#include <inttypes.h>
#include <string.h>

enum { DEFAULT_LIMIT = 50, DEFAULT_DAYS = 30 };

static bool read_number(struct MHD_Connection *connection, const char *name, uint64_t least,
                        uint64_t most, int64_t *value, struct refusal *refusal)
{
    const char *text = http_parameter(connection, name);
    uint64_t number;
    if (!text)
        return true;
    if (!text_parse_number(&text, text + strlen(text), 10, &number) || *text || number < least ||
        number > most)
        return REFUSE(refusal, MHD_HTTP_BAD_REQUEST,
                      "%s must be a number from %" PRIu64 " to %" PRIu64, name, least, most);
    *value = (int64_t)number;
    return true;
}

static bool read_text(struct MHD_Connection *connection, const char *name, const char **value,
                      struct refusal *refusal)
{
    *value = http_parameter(connection, name);
    json_t *checked = json_string(*value ? *value : "");
    json_decref(checked);
    return checked || REFUSE(refusal, MHD_HTTP_BAD_REQUEST, "%s is not UTF-8", name);
}

static bool read_sort(struct MHD_Connection *connection, const char **sort, struct refusal *refusal)
{
    *sort = http_parameter(connection, "sort");
    return !*sort || strcmp(*sort, "count") == 0 || strcmp(*sort, "last_seen") == 0 ||
           strcmp(*sort, "first_seen") == 0 ||
           REFUSE(refusal, MHD_HTTP_BAD_REQUEST, "sort must be count, last_seen or first_seen");
}

static enum MHD_Result serve_list(struct request *request, __typeof__(query_groups) *list)
{
    struct MHD_Connection *connection = request->connection;
    struct index *index = request->services->index;
    struct refusal refusal = {0};
    struct query_filter filter = {.limit = DEFAULT_LIMIT, .days = DEFAULT_DAYS, .now = time(NULL)};
    bool valid = read_text(connection, "signature", &filter.signature, &refusal) &&
                 read_text(connection, "product", &filter.product, &refusal) &&
                 read_text(connection, "version", &filter.version, &refusal) &&
                 read_text(connection, "search", &filter.search, &refusal) &&
                 read_sort(connection, &filter.sort, &refusal) &&
                 read_number(connection, "offset", 0, INT32_MAX, &filter.offset, &refusal) &&
                 read_number(connection, "limit", 1, LISTING_LIMIT, &filter.limit, &refusal) &&
                 read_number(connection, "days", 1, LISTING_DAY_LIMIT, &filter.days, &refusal);
    json_t *listed = valid && index_commit(index, &refusal.error)
                         ? list(&index->reader, &filter, &refusal.error)
                         : NULL;
    return http_reply_json(connection, listed, &refusal);
}

enum MHD_Result handle_groups(struct request *request)
{
    return serve_list(request, query_groups);
}

enum MHD_Result handle_reports(struct request *request)
{
    return serve_list(request, query_reports);
}
