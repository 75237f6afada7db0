#include "collector/index/version.h"

#include "base/macros.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static int compare(const char *a, const char *b)
{
    return version_compare((struct version){a}, (struct version){b});
}

static void test_every_pair_is_in_order(void **state)
{
    (void)state;
    static const char *const ascending[] = {"",
                                            "3f9c21a",
                                            "0.9",
                                            "1.0~1",
                                            "1.0-alpha",
                                            "1.0-alpha.2",
                                            "1.0b1",
                                            "1.0-beta",
                                            "1.0-rc2",
                                            "1.0.0-RC10",
                                            "1.0",
                                            "1.0.0.1",
                                            "1.0.1",
                                            "1.1.1",
                                            "1.1.1a",
                                            "1.1.1w",
                                            "1.2",
                                            "1.2-3-g3f9c21a",
                                            "1.2-12-g0000abc",
                                            "v1.9",
                                            "1.10-nightly.20270101",
                                            "1.10-nightly.20270102",
                                            "1.10",
                                            "1.10+build5",
                                            "2",
                                            "10.0",
                                            "2027.01.02",
                                            "20270102",
                                            "99999999999999999999998",
                                            "99999999999999999999999",
                                            "1:0.1"};
    for (size_t i = 0; i < COUNT(ascending); i++) {
        for (size_t j = 0; j < COUNT(ascending); j++) {
            int order = compare(ascending[i], ascending[j]);
            if ((order < 0) != (i < j) || (order > 0) != (i > j))
                fail_msg("\"%s\" and \"%s\" give %d", ascending[i], ascending[j], order);
        }
    }
}

static void test_spellings_of_one_version_are_equal(void **state)
{
    (void)state;
    assert_int_equal(compare("v1.2", "1.2.0"), 0);
    assert_int_equal(compare("1.02", "1.2"), 0);
    assert_int_equal(compare("2.0-RC1", "2.0.0~rc.1"), 0);
}

static void test_commit_ids_are_in_the_order_in_which_they_were_seen(void **state)
{
    (void)state;
    assert_true(version_compare((struct version){"ffffff1", 5}, (struct version){"1aaaaaa", 6}) <
                0);
    assert_true(version_compare((struct version){"1.10", 5}, (struct version){"1.9", 6}) > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_pair_is_in_order),
        cmocka_unit_test(test_spellings_of_one_version_are_equal),
        cmocka_unit_test(test_commit_ids_are_in_the_order_in_which_they_were_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
