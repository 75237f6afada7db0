/* The routes that take a filter and answer with a query of the index. */
#include "base/macros.h"
#include "collector/http/handlers.h"
#include "collector/query/queries.h"

#include <inttypes.h>

enum { DEFAULT_LIMIT = 50, TEXT_LIMIT = 4096 };

#define BAD_REQUEST(request, ...) REFUSE(&(request)->refusal, MHD_HTTP_BAD_REQUEST, __VA_ARGS__)

static bool read_number(struct request *request, const char *name, uint64_t least, uint64_t most,
                        int64_t *value)
{
    const char *text = http_parameter(request->connection, name);
    uint64_t number;
    if (!text)
        return true;
    if (!text_parse_number(&text, text + strlen(text), 10, &number) || *text || number < least ||
        number > most)
        return BAD_REQUEST(request, "%s must be a number from %" PRIu64 " to %" PRIu64, name, least,
                           most);
    *value = (int64_t)number;
    return true;
}

static bool read_days(struct request *request, int64_t *days)
{
    const char *text = http_parameter(request->connection, "days");
    if (!text || strcmp(text, "all") != 0)
        return read_number(request, "days", 1, FILTER_DAY_LIMIT, days);
    *days = FILTER_ALL_DAYS;
    return true;
}

static bool read_text(struct request *request, const char *name, const char **value)
{
    *value = http_parameter(request->connection, name);
    json_t *checked = json_string(*value ? *value : "");
    bool is_valid = checked && json_string_length(checked) <= TEXT_LIMIT;
    json_decref(checked);
    return is_valid ||
           BAD_REQUEST(request, "%s must be UTF-8, and at most %d bytes", name, TEXT_LIMIT);
}

/* Returns the index of the name that is the first `length` bytes of `text`, or `count`. */
static size_t find_name(const char *const *names, size_t count, const char *text, size_t length)
{
    size_t i = 0;
    while (i < count && (strlen(names[i]) != length || strncasecmp(names[i], text, length) != 0))
        i++;
    return i;
}

static bool read_sort_and_trend(struct request *request, struct filter *filter)
{
    static const char *const sorts[] = {"count", "last_seen", "first_seen"};
    static const char *const trends[] = {"", "new", "rising"};
    const char *sort = http_parameter(request->connection, "sort"),
               *trend = http_parameter(request->connection, "trend");
    size_t sort_index = sort ? find_name(sorts, COUNT(sorts), sort, strlen(sort)) : SORT_COUNT;
    size_t trend_index = trend ? find_name(trends, COUNT(trends), trend, strlen(trend)) : TREND_ANY;
    filter->sort = (enum group_sort)sort_index;
    filter->trend = (enum group_trend)trend_index;
    return (sort_index < COUNT(sorts) ||
            BAD_REQUEST(request, "sort must be count, last_seen or first_seen")) &&
           (trend_index < COUNT(trends) || BAD_REQUEST(request, "trend must be new or rising"));
}

static bool read_statuses(struct request *request, unsigned *statuses)
{
    for (const char *at = http_parameter(request->connection, "status"); at;) {
        size_t length = strcspn(at, ",");
        size_t status = find_name(group_status_names, GROUP_STATUS_COUNT, at, length);
        if (status == GROUP_STATUS_COUNT)
            return BAD_REQUEST(request, "status must be open, regressed, resolved or ignored, or a "
                                        "list of them with commas");
        *statuses |= 1U << status;
        at = at[length] ? at + length + 1 : NULL;
    }
    return true;
}

static bool read_filter(struct request *request, struct filter *filter)
{
    *filter = (struct filter){.limit = DEFAULT_LIMIT, .now = time(NULL)};
    return read_text(request, "signature", &filter->signature) &&
           read_text(request, "product", &filter->product) &&
           read_text(request, "version", &filter->version) &&
           read_text(request, "call_path", &filter->call_path) &&
           read_text(request, "search", &filter->search) &&
           read_text(request, "annotation", &filter->annotation) &&
           (!filter->annotation || strchr(filter->annotation, '=') ||
            BAD_REQUEST(request, "annotation must be KEY=VALUE")) &&
           read_statuses(request, &filter->statuses) && read_sort_and_trend(request, filter) &&
           read_days(request, &filter->days) &&
           read_number(request, "offset", 0, INT32_MAX, &filter->offset) &&
           read_number(request, "limit", 1, FILTER_ROW_LIMIT, &filter->limit);
}

/* A route with a wildcard is about the group with that signature. */
static json_t *run_query(struct request *request, query_function *query)
{
    struct index *index = request->services->index;
    struct filter filter;
    if (!read_filter(request, &filter))
        return NULL;
    if (request->wildcards[0][0])
        filter.signature = request->wildcards[0];
    json_t *result = query(index_lock(index), &filter);
    index_unlock(index);
    if (!result)
        refusal_out_of_memory(&request->refusal);
    return result;
}

enum MHD_Result handle_groups(struct request *request)
{
    return http_reply_json(request->connection, run_query(request, query_groups),
                           &request->refusal);
}

enum MHD_Result handle_group(struct request *request)
{
    json_t *group = run_query(request, query_group);
    if (json_is_null(group))
        return http_reply_line(request->connection, MHD_HTTP_NOT_FOUND, NO_SUCH_GROUP);
    return http_reply_json(request->connection, group, &request->refusal);
}

enum MHD_Result handle_reports(struct request *request)
{
    return http_reply_json(request->connection, run_query(request, query_reports),
                           &request->refusal);
}

enum MHD_Result handle_missing_symbols(struct request *request)
{
    return http_reply_json(request->connection, run_query(request, query_missing_symbols),
                           &request->refusal);
}

enum MHD_Result handle_status(struct request *request)
{
    const struct services *services = request->services;
    const struct collector_options *options = services->options;
    json_t *status = json_pack(
        "{s:I, s:I, s:b, s:b, s:b, s:b}", "disk_used", (json_int_t)services->index->stored,
        "disk_limit", (json_int_t)options->limits.disk, "full", (int)services->inbox->spool.is_full,
        "needs_upload_key", options->upload_key != NULL, "takes_symbols",
        options->symbol_key != NULL, "has_webhook", options->webhook_url != NULL);
    if (!status)
        refusal_out_of_memory(&request->refusal);
    return http_reply_json(request->connection, status, &request->refusal);
}
