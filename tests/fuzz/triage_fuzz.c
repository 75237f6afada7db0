/* A collector's catalog. Each line is a letter, a character that picks a group, and a text:
 *
 *   r   a report joins the group, or moves there; the text is its version and its one term
 *   c   the text is the body of a request that changes the group
 *   q   the text is searched for, in each kind of list */
#include "tests/fuzz/fuzz.h"

#include "base/macros.h"
#include "collector/analyzer/summary.h"
#include "collector/index/triage.h"
#include "collector/query/queries.h"
#include "tests/support/folder.h"

#include <stdlib.h>

enum { LINE_LIMIT = 32, NOW = 100 * FILTER_DAY };
static const char *const signatures[] = {"aaaa0000", "bbbb1111", "cccc2222", "dddd3333"};

static void add_report(struct history *history, struct catalog *catalog, unsigned choice,
                       const char *text)
{
    char id[16], label[SUMMARY_LABEL_SIZE], terms[SUMMARY_TERM_SIZE];
    const char *signature = signatures[choice % COUNT(signatures)];
    text_print(id, sizeof id, "6943%04zx", choice / COUNT(signatures));
    summary_label(label, text);
    text_print(terms, sizeof terms, SUMMARY_ANNOTATION_MARK "%s\n", label);
    json_t *stack =
        json_pack("{s:s, s:s, s:b}", "signature", signature, "title", "title", "is_named", true);
    struct report_row row = {id,
                             id,
                             "app",
                             label,
                             terms,
                             NOW - choice * FILTER_HOUR,
                             .state = ENTRY_ANALYZED,
                             catalog_add_stack(catalog, signature, stack)};
    json_decref(stack);
    if (!triage_note_report(history, catalog, catalog_put_report(catalog, &row), NOW, NULL))
        abort();
}

static void change_group(struct history *history, struct catalog *catalog, unsigned choice,
                         const char *text)
{
    struct faultline_error error;
    uint32_t group = pool_find(&catalog->groups, signatures[choice % COUNT(signatures)]);
    json_t *changes = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    if (changes && group != POOL_ABSENT &&
        !triage_change(history, catalog, group, changes, &error) &&
        error.status != FAULTLINE_ERROR_ARGUMENT)
        abort();
    json_decref(changes);
}

static void search(struct catalog *catalog, unsigned choice, const char *text)
{
    static query_function *const queries[] = {query_groups, query_reports, query_missing_symbols,
                                              query_group};
    json_t *valid = json_string(text);
    struct filter filter = {.search = choice & 4 ? NULL : text,
                            .annotation = choice & 4 ? text : NULL,
                            .trend = choice / 8 % 3,
                            .sort = choice % 3,
                            .limit = 3,
                            .days = (int64_t)(choice / 32) - 1,
                            .now = NOW};
    for (size_t i = 0; valid && i < COUNT(queries); i++) {
        if (queries[i] == query_group)
            filter.signature = signatures[choice % COUNT(signatures)];
        json_t *result = queries[i](catalog, &filter);
        if (!result)
            abort();
        json_decref(result);
    }
    json_decref(valid);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct history history = {0};
    struct catalog catalog;
    if (!history_open(&history, folder_path("triage.sqlite"), NULL) ||
        !catalog_init(&catalog, NULL))
        abort();
    char *text = strndup((const char *)bytes, size), *rest = text;
    for (size_t count = 0; rest && count < LINE_LIMIT; count++) {
        const char *line = strsep(&rest, "\n");
        if (!line[0] || !line[1])
            continue;
        if (line[0] == 'r')
            add_report(&history, &catalog, (uint8_t)line[1], line + 2);
        else if (line[0] == 'c')
            change_group(&history, &catalog, (uint8_t)line[1], line + 2);
        else
            search(&catalog, (uint8_t)line[1], line + 2);
    }
    free(text);
    catalog_free(&catalog);
    database_close(&history.database);
    folder_empty();
    return 0;
}
