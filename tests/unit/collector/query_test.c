#include "collector/query/queries.h"

#include "base/macros.h"
#include "collector/analyzer/summary.h"
#include "collector/index/database.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

enum { REPORTS = 200, NOW = 100 * FILTER_DAY };
static const char *const signatures[] = {"one", "two", "six"};
static const char *const versions[] = {"1.9", "1.10"};
static const char *const terms[] = {"\tuser=Émile\n", "\tuser=bob\nout of paper\n", ""};

/* The same reports as the catalog has, in a form that is counted by hand. */
static struct model {
    bool exists;
    size_t group, version, terms;
    int64_t time;
    uint64_t size;
} models[REPORTS];

static void change_at_random(struct catalog *catalog, unsigned *seed)
{
    char id[8];
    int number = rand_r(seed) % REPORTS;
    text_print(id, sizeof id, "r%d", number);
    struct model *model = &models[number];
    *model = (struct model){rand_r(seed) % 4 > 0,
                            (size_t)rand_r(seed) % 3,
                            (size_t)rand_r(seed) % 2,
                            (size_t)rand_r(seed) % 3,
                            NOW - rand_r(seed) % 40 * FILTER_HOUR,
                            (uint64_t)rand_r(seed)};
    json_t *stack =
        json_pack("{s:s, s:s}", "signature", signatures[model->group], "title", "title");
    struct report_row row = {id,
                             id,
                             "app",
                             versions[model->version],
                             terms[model->terms],
                             model->time,
                             model->size,
                             .state = ENTRY_ANALYZED,
                             catalog_add_stack(catalog, signatures[model->group], stack)};
    json_decref(stack);
    if (model->exists)
        catalog_put_report(catalog, &row);
    else
        catalog_remove_report(catalog, catalog_find_report(catalog, id));
}

static bool model_matches(const struct model *model, const struct filter *filter)
{
    return model->exists && (!filter->version || filter->version == versions[model->version]) &&
           (!filter->signature || filter->signature == signatures[model->group]) &&
           (!filter->search || model->terms == 0) && (!filter->annotation || model->terms == 1) &&
           (!filter->days || model->time > NOW - FILTER_DAY);
}

static json_int_t sum(const json_t *array, const char *member)
{
    json_int_t total = 0;
    for (size_t i = 0; i < json_array_size(array); i++)
        total += member ? row_number(json_array_get(array, i), member)
                        : json_integer_value(json_array_get(array, i));
    return total;
}

static void expect_page(struct catalog *catalog, const struct filter *filter, json_int_t expected)
{
    json_t *result = query_reports(catalog, filter), *rows = json_object_get(result, "reports");
    assert_int_equal(row_number(result, "total"), expected);
    assert_int_equal(json_array_size(rows), MIN(MAX(expected - filter->offset, 0), filter->limit));
    for (size_t row = 0; row < json_array_size(rows); row++) {
        int64_t time = row_number(json_array_get(rows, row), "time"), later = 0, equal = 0;
        for (size_t i = 0; i < REPORTS; i++) {
            later += model_matches(&models[i], filter) && models[i].time > time;
            equal += model_matches(&models[i], filter) && models[i].time == time;
        }
        assert_in_range(filter->offset + (int64_t)row, later, later + equal - 1);
    }
    json_decref(result);
}

static void test_queries_always_equal_a_count_by_hand(void **state)
{
    (void)state;
    struct catalog catalog;
    assert_true(catalog_init(&catalog, NULL));
    unsigned seed = 1;
    for (int step = 0; step < 1500; step++) {
        change_at_random(&catalog, &seed);
        int bits = rand_r(&seed);
        struct filter filter = {.signature = bits & 1 ? signatures[1] : NULL,
                                .version = bits & 2 ? versions[1] : NULL,
                                .search = bits & 4 ? " éMILE " : NULL,
                                .annotation = bits & 8 ? "user=bob" : NULL,
                                .days = bits & 16 ? 1 : 0,
                                .limit = 7,
                                .now = NOW};
        json_int_t expected = 0;
        uint64_t size = 0;
        for (size_t i = 0; i < REPORTS; i++) {
            expected += model_matches(&models[i], &filter);
            size += models[i].exists ? models[i].size : 0;
        }
        assert_int_equal(catalog.stored_size, size);
        json_t *result = query_groups(&catalog, &filter);
        assert_int_equal(row_number(json_object_get(result, "totals"), "reports"), expected);
        assert_int_equal(sum(json_object_get(result, "groups"), "count"), expected);
        assert_int_equal(sum(json_object_get(json_object_get(result, "timeline"), "counts"), NULL),
                         expected);
        json_decref(result);
        filter.offset = rand_r(&seed) % 30;
        expect_page(&catalog, &filter, expected);
    }
    catalog_free(&catalog);
}

static void test_labels_are_printable_and_cut_between_characters(void **state)
{
    (void)state;
    char product[512], label[SUMMARY_LABEL_SIZE];
    struct text text = TEXT_IN(product);
    text_append_string(&text, "x");
    for (int i = 0; i < 200; i++)
        text_append_string(&text, "é");
    summary_label(label, product);
    product[199] = '\0';
    assert_string_equal(label, product);
    assert_string_equal(summary_label(label, "\x1b[2J\t\xff"), "\\x1b[2J\\x09\\xff");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_queries_always_equal_a_count_by_hand),
        cmocka_unit_test(test_labels_are_printable_and_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
