#include "collector/index/queries.h"

#include "collector/index/index.h"

enum { HOUR = 3600, DAY = 24 * HOUR, WEEK = 7 * DAY };

#define OF_PRODUCT "(:product IS NULL OR product = :product)"
#define OF_VERSION "(:version IS NULL OR version = :version)"
#define OF_SEARCH                                                                                  \
    "(:search IS NULL OR instr(lower(title), lower(:search)) OR "                                  \
    "instr(signature, lower(:search)) = 1)"
#define PAGE " LIMIT :limit OFFSET :offset"

/* SQLite uses no index for a condition that a parameter can switch off, so each query that may be
 * about one group has a second form. */
struct query {
    const char *for_all, *for_group;
};
#define QUERY(before, after)                                                                       \
    {                                                                                              \
        before " true " after, before " signature = :signature " after                             \
    }

#define MATCHING "AND " OF_PRODUCT " AND " OF_VERSION

/* One row a group, counted over all versions or over the one that was asked for. */
#define GROUP_COLUMNS "signature, title, product, count, first_seen, last_seen"
#define GROUPS                                                                                     \
    "(SELECT " GROUP_COLUMNS " FROM group_tallies WHERE :version IS NULL UNION ALL "               \
    "SELECT " GROUP_COLUMNS " FROM tallies WHERE :version IS NOT NULL AND version = :version)"

static const struct query totals_query =
    QUERY("SELECT count(*) AS groups, ifnull(sum(count), 0) AS reports, "
          "(SELECT count(*) FROM reports WHERE analyzed = 0) AS waiting FROM " GROUPS " WHERE",
          "AND " OF_PRODUCT " AND " OF_SEARCH);

static const struct query groups_query = QUERY(
    "SELECT * FROM " GROUPS " WHERE",
    "AND " OF_PRODUCT " AND " OF_SEARCH " ORDER BY CASE :sort WHEN 'last_seen' THEN last_seen "
    "WHEN 'first_seen' THEN first_seen ELSE count END DESC, signature" PAGE);

static const struct query timeline_query =
    QUERY("WITH RECURSIVE steps(start) AS (SELECT :start UNION ALL "
          "SELECT start + :step FROM steps WHERE start + :step <= :now) "
          "SELECT (SELECT count(*) FROM reports WHERE",
          "AND time >= start AND time < start + :step " MATCHING ") AS count FROM steps");

static const struct query reports_query = QUERY(
    "SELECT " INDEX_REPORT_COLUMNS " FROM reports WHERE", MATCHING " ORDER BY time DESC" PAGE);

static const char versions_sql[] =
    "SELECT version, count, first_seen, last_seen FROM tallies WHERE signature = :signature "
    "ORDER BY first_seen DESC LIMIT 100";

static const char releases_sql[] =
    "SELECT product, version, sum(count) AS count FROM tallies GROUP BY product, version "
    "ORDER BY count DESC LIMIT 1000";

/* After the first failure nothing more is asked, and every answer is NULL. */
struct listing {
    struct database *database;
    json_t *parameters;
    struct faultline_error *error;
    bool failed;
};

static struct listing begin(struct database *database, const struct query_filter *filter,
                            struct faultline_error *error)
{
    int64_t step = filter->days <= 2     ? HOUR
                   : filter->days <= 14  ? 6 * HOUR
                   : filter->days <= 120 ? DAY
                                         : WEEK;
    int64_t start = (filter->now / step - filter->days * DAY / step + 1) * step;
    json_t *parameters = json_pack(
        "{s:s?, s:s?, s:s?, s:s?, s:s?, s:I, s:I, s:I, s:I, s:I}", "signature", filter->signature,
        "product", filter->product, "version", filter->version, "search", filter->search, "sort",
        filter->sort, "offset", (json_int_t)filter->offset, "limit", (json_int_t)filter->limit,
        "start", (json_int_t)start, "step", (json_int_t)step, "now", (json_int_t)filter->now);
    return (struct listing){database, parameters, error,
                            !parameters && !error_out_of_memory(error)};
}

static json_t *end(struct listing *listing, json_t *result)
{
    json_decref(listing->parameters);
    if (!result && !listing->failed)
        error_out_of_memory(listing->error);
    return result;
}

static json_t *ask_sql(struct listing *listing, const char *sql)
{
    json_t *rows = listing->failed ? NULL
                                   : database_query(listing->database, sql, listing->parameters,
                                                    listing->error);
    listing->failed = !rows;
    return rows;
}

static json_t *ask(struct listing *listing, const struct query *query)
{
    return ask_sql(listing,
                   row_text(listing->parameters, "signature") ? query->for_group : query->for_all);
}

static json_t *ask_counts(struct listing *listing)
{
    json_t *rows = ask(listing, &timeline_query);
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_array_set(rows, i, json_object_get(json_array_get(rows, i), "count"));
    return rows;
}

/* A group has one product. Leaving that out lets the timeline be counted from an index alone. */
static bool add_details(struct listing *listing, json_t *group)
{
    json_object_del(listing->parameters, "product");
    return json_object_set(listing->parameters, "signature", json_object_get(group, "signature")) ==
               0 &&
           json_object_set_new(group, "versions", ask_sql(listing, versions_sql)) == 0 &&
           json_object_set_new(group, "timeline", ask_counts(listing)) == 0;
}

json_t *query_groups(struct database *database, const struct query_filter *filter,
                     struct faultline_error *error)
{
    struct listing listing = begin(database, filter, error);
    json_t *totals = ask(&listing, &totals_query), *groups = ask(&listing, &groups_query);
    json_t *result =
        json_pack("{s:O, s:o, s:{s:O, s:O, s:o}, s:o}", "totals", json_array_get(totals, 0),
                  "releases", ask_sql(&listing, releases_sql), "timeline", "start",
                  json_object_get(listing.parameters, "start"), "step",
                  json_object_get(listing.parameters, "step"), "counts", ask_counts(&listing),
                  "groups", groups);
    json_decref(totals);
    for (size_t i = 0; result && i < json_array_size(groups); i++) {
        if (!add_details(&listing, json_array_get(groups, i))) {
            json_decref(result);
            result = NULL;
        }
    }
    return end(&listing, result);
}

json_t *query_reports(struct database *database, const struct query_filter *filter,
                      struct faultline_error *error)
{
    struct listing listing = begin(database, filter, error);
    return end(&listing, json_pack("{s:o}", "reports", ask(&listing, &reports_query)));
}
