#include "render/times.h"

#include "base/clock.h"
#include "base/macros.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define NOW (1000000000 * SECOND)

static void expect_age(const char *text, uint64_t seconds)
{
    uint64_t time;
    assert_true(times_parse(text, NOW, &time));
    assert_int_equal(NOW - time, seconds * SECOND);
}

static void ages_and_dates_are_read_as_typed(void **state)
{
    (void)state;
    setenv("TZ", "UTC", 1);
    expect_age("0s", 0);
    expect_age("90m", 5400);
    expect_age("1.5H", 5400);
    expect_age(" 2 weeks\r\n", 14 * 86400);
    expect_age("1mo", 30 * 86400);
    expect_age("999999 years", NOW / SECOND);
    expect_age("2001-09-09", 6400);
}

static void anything_else_is_refused(void **state)
{
    (void)state;
    const char *texts[] = {"", "7", "d", "-1d", "nand", "7x", "1d 2h", "2001-02-30", "9999-01-01"};
    for (size_t i = 0; i < COUNT(texts); i++)
        assert_false(times_parse(texts[i], NOW, &(uint64_t){0}));
}

static void times_are_written_briefly(void **state)
{
    (void)state;
    assert_string_equal(times_format_date(NOW + 7 * MILLISECOND).text, "2001-09-09T01:46:40.007Z");
    assert_string_equal(times_format_age(NOW - 59 * SECOND, NOW).text, "59s");
    assert_string_equal(times_format_age(NOW - 3600 * SECOND, NOW).text, "1h");
    assert_string_equal(times_format_age(NOW - 86400 * SECOND * 400, NOW).text, "400d");
    assert_string_equal(times_format_age(NOW + SECOND, NOW).text, "0s");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ages_and_dates_are_read_as_typed),
        cmocka_unit_test(anything_else_is_refused),
        cmocka_unit_test(times_are_written_briefly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
