/* Fills a collector's store for collector.py. Usage: collector_fill STORE COPIES REPORTS <SUMMARY
 *
 * The rows go through the calls that an upload and its analysis make. Each is a variation of the
 * analyzer's summary of one real dump, and each report's file is a link to a copy of that dump.
 * File systems limit a file's links, so the folder COPIES has one for each 50,000: 0, 1 and so on.
 */
#include "base/clock.h"
#include "collector/index/indexer.h"
#include "collector/paths.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { GROUPS = 10000, PRODUCTS = 3, VERSIONS = 100, VERSIONS_IN_USE = 4, USERS = 200000 };
enum { YEAR = 365 * 86400, COMMIT_REPORTS = 50000 };

struct crash {
    char id[33];
    unsigned group, version;
    int64_t time;
};

static unsigned pick(unsigned count)
{
    return (unsigned)(drand48() * count);
}

/* A few groups have most of the reports, and users run one of the latest versions. */
static struct crash invent_crash(double share_of_year)
{
    struct crash crash = {.group = (unsigned)pow(GROUPS, drand48()),
                          .version = (unsigned)(share_of_year * VERSIONS) + pick(VERSIONS_IN_USE),
                          .time = time(NULL) - (int64_t)((1 - share_of_year) * YEAR)};
    snprintf(crash.id, sizeof crash.id, "%08x%08x%08x%08x", pick(UINT_MAX), pick(UINT_MAX),
             pick(UINT_MAX), pick(UINT_MAX));
    return crash;
}

static json_t *vary_stack(const json_t *real, const struct crash *crash)
{
    unsigned group = crash->group, caller = pick(2);
    json_t *stack = json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:[{s:o, s:s, s:b}]}", "signature", json_sprintf("%016x", group),
        "title", json_sprintf("null-dereference in shop::Part%u::update", group), "call_path",
        json_sprintf("shop::Part%u::update < caller_%u < main", group, caller), "call_path_key",
        json_sprintf("%08x%08x", group, caller), "terms",
        json_sprintf("%sshop::Part%u::update(int)\nsrc/part%u.cc:%u\n", row_text(real, "terms"),
                     group, group, crash->version),
        "modules", "build_id", json_sprintf("%020x%020x", group % PRODUCTS, crash->version), "name",
        "shop", "missing", crash->version % 10 == 0);
    json_object_update_missing(stack, (json_t *)real);
    return stack;
}

static json_t *vary_summary(const json_t *real, const struct crash *crash)
{
    return json_pack("{s:o, s:o, s:I, s:I, s:i, s:o, s:o}", "product",
                     json_sprintf("product-%u", crash->group % PRODUCTS), "version",
                     json_sprintf("1.%u", crash->version), "time", (json_int_t)crash->time,
                     "arrived", (json_int_t)crash->time, "size", 1, "terms",
                     json_sprintf("%s\tuser=user-%u\n\trequest=%08x%08x\n", row_text(real, "terms"),
                                  pick(USERS), pick(UINT_MAX), pick(UINT_MAX)),
                     "stack", vary_stack(json_object_get(real, "stack"), crash));
}

static bool add_report(struct index *index, const char *dump, const json_t *real,
                       const struct crash *crash, struct faultline_error *error)
{
    char below_root[PATH_MAX], path[PATH_MAX];
    snprintf(below_root, sizeof below_root, PATH_INBOX "/%s.dmp", crash->id);
    json_t *summary = vary_summary(real, crash);
    struct report_row row = {crash->id, below_root, row_text(summary, "product"),
                             row_text(summary, "version"), .time = crash->time};
    bool added = path_in_store(path, index->root, below_root, error) &&
                 (link(dump, path) == 0 || error_from_errno(error, "cannot create %s", path)) &&
                 index_add(index, row, error) &&
                 index_record(index, catalog_find_report(&index->catalog, crash->id), summary,
                              clock_read(CLOCK_REALTIME), error);
    json_decref(summary);
    return added;
}

int main(int argc, char **argv)
{
    json_t *real = argc == 4 ? json_loadf(stdin, 0, NULL) : NULL;
    if (!real)
        return 2;
    struct collector_options options = {.root = argv[1]};
    struct faultline_error error;
    struct index index;
    long count = strtol(argv[3], NULL, 10);
    bool done = index_open(&index, options.root, indexer_inputs(&options), false, &error);
    for (long i = 0; done && i < count; i++) {
        char dump[PATH_MAX];
        struct crash crash = invent_crash((double)i / (double)count);
        snprintf(dump, sizeof dump, "%s/%ld", argv[2], i / COMMIT_REPORTS);
        done = add_report(&index, dump, real, &crash, &error) &&
               (i % COMMIT_REPORTS != 0 || index_commit(&index, &error));
    }
    if (!done)
        fprintf(stderr, "%s\n", error.message);
    index_close(&index);
    json_decref(real);
    return !done;
}
