#include "collector/index/index.h"

#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

static char path[] = "/tmp/faultline-index-XXXXXX";
static struct index subject;

static int open_index(void **state)
{
    (void)state;
    int fd = mkstemp(path);
    return fd >= 0 && close(fd) == 0 && index_open(&subject, "/", path, false, NULL) ? 0 : -1;
}

static int remove_index(void **state)
{
    (void)state;
    index_close(&subject);
    return unlink(path);
}

static void change_at_random(unsigned *seed)
{
    static const char *const names[] = {"a", "b", "c"};
    char id[8];
    text_print(id, sizeof id, "%d", rand_r(seed) % 40);
    struct index_summary summary = {"app", names[rand_r(seed) % 3], .time = 1 + rand_r(seed) % 9};
    struct index_file file = {id, id, (uint64_t)rand_r(seed), .time = 7};
    switch (rand_r(seed) % 3) {
    case 0:
        assert_true(index_add(&subject, &file, &summary, NULL));
        break;
    case 1:
        summary.title = summary.signature = names[rand_r(seed) % 3];
        assert_true(index_update(&subject, id, &summary, NULL));
        break;
    default:
        assert_true(index_remove(&subject, id, NULL));
    }
}

static json_t *ask(const char *sql)
{
    assert_true(index_commit(&subject, NULL));
    json_t *rows = database_query(&subject.reader, sql, NULL, NULL);
    assert_non_null(rows);
    return rows;
}

static void expect_same_rows(const char *kept_sql, const char *counted_sql)
{
    json_t *kept = ask(kept_sql), *counted = ask(counted_sql);
    assert_true(json_equal(kept, counted));
    json_decref(kept);
    json_decref(counted);
}

#define COUNTED "count(*) AS count, min(time) AS first_seen, max(time) AS last_seen FROM reports "

static void test_tallies_always_equal_a_fresh_count(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int step = 0; step < 1500; step++) {
        change_at_random(&seed);
        expect_same_rows("SELECT signature, version, count, first_seen, last_seen FROM tallies "
                         "ORDER BY 1, 2",
                         "SELECT signature, version, " COUNTED "GROUP BY 1, 2");
        expect_same_rows(
            "SELECT signature, count, first_seen, last_seen FROM group_tallies ORDER BY 1",
            "SELECT signature, " COUNTED "GROUP BY 1");
        json_t *total = ask("SELECT sum(size) AS size FROM reports");
        assert_int_equal(subject.stored, row_number(json_array_get(total, 0), "size"));
        json_decref(total);
    }
}

static void test_labels_are_printable_and_cut_between_characters(void **state)
{
    (void)state;
    char product[512];
    struct text text = TEXT_IN(product);
    text_append_string(&text, "x");
    for (int i = 0; i < 200; i++)
        text_append_string(&text, "é");
    assert_true(index_add(&subject, &(struct index_file){"long", "long"},
                          &(struct index_summary){product, "\x1b[2J\xff"}, NULL));
    assert_true(index_commit(&subject, NULL));
    json_t *rows = index_find(&subject, "long", NULL);
    product[199] = '\0';
    assert_string_equal(row_text(json_array_get(rows, 0), "product"), product);
    assert_string_equal(row_text(json_array_get(rows, 0), "version"), "\\x1b[2J\\xff");
    json_decref(rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_tallies_always_equal_a_fresh_count),
        cmocka_unit_test(test_labels_are_printable_and_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, open_index, remove_index);
}
