#include "report/destination.h"

#include "tests/support/unit.h"

TEST(a_name_holds_no_key)
{
    static const char *const cases[][2] = {
        {"https://a.example", "https://a.example"},
        {"https://key:secret@a.example:8443/42", "https://a.example:8443"},
        {"https://id:se/cr@et@a.example/bucket", "https://a.example"},
        {"https://a.example/secret/submit", "https://a.example"},
        {"https://a.example?token=se@cret", "https://a.example"},
        {"http://[2001:db8::1]:80#secret", "http://[2001:db8::1]:80"},
        {"key:secret@a.example/submit", "a.example"},
        {"\ufeff\"https://a.example\"\r\n", "https://a.example"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char bytes[64];
        struct text name = TEXT_IN(bytes);
        report_destination_name(&name, cases[i][0]);
        assert_string_equal(bytes, cases[i][1]);
    }
}

TEST(a_hash_survives_a_new_key_but_not_a_new_place)
{
    static const char *const same[] = {"https://a.example/42/", "https://key@a.example/42",
                                       "https://a.example/42?token=1",
                                       "<https://a.example/42>\u00a0"};
    static const char *const other[] = {"https://a.example/43", "https://b.example/42",
                                        "http://a.example/42", "https://a.example:1/42"};
    uint64_t hash = report_destination_hash("https://a.example/42");
    for (size_t i = 0; i < COUNT(same); i++)
        assert_int_equal(report_destination_hash(same[i]), hash);
    for (size_t i = 0; i < COUNT(other); i++)
        assert_int_not_equal(report_destination_hash(other[i]), hash);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_holds_no_key),
        cmocka_unit_test(a_hash_survives_a_new_key_but_not_a_new_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
