#include "report/bundle/names.h"

#include "base/macros.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void names_cannot_leave_their_place(void **state)
{
    static const char *const cases[][2] = {
        {"", "_"},
        {"../etc/passwd", "_._etc_passwd"},
        {"C:\\a\"b;\r\n", "C__a_b___"},
        {"журнал 1.txt", "журнал 1.txt"},
        {"a\xff\xc2\x9b", "a__"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        char name[NAME_SIZE];
        name_make_safe(name, cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

static void long_names_are_cut_between_characters(void **state)
{
    char raw[3 * NAME_SIZE + 1] = "", name[NAME_SIZE];
    struct arena arena = {.supplier = &arena_heap};
    (void)state;
    for (size_t i = 0; i < NAME_SIZE; i++)
        memcpy(raw + 3 * i, "語", sizeof "語");
    name_make_safe(name, raw);
    assert_in_range(strlen(name), NAME_SIZE / 2, NAME_SIZE - 1);
    assert_string_equal(name_valid_utf8(&arena, name), name);
    arena_release(&arena);
}

static void attachments_get_distinct_names(void **state)
{
    struct report_attachment attachments[] = {{"a/log"}, {"2~LOG"}, {"b/LOG"}, {"log"}};
    static const char *const expected[] = {"log", "2_LOG", "3~LOG", "4~log"};
    struct report report = {.attachments = attachments, .attachment_count = COUNT(attachments)};
    (void)state;
    for (size_t i = 0; i < COUNT(attachments); i++) {
        char name[NAME_SIZE];
        name_attachment(name, &report, i);
        assert_string_equal(name, expected[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_cannot_leave_their_place),
        cmocka_unit_test(long_names_are_cut_between_characters),
        cmocka_unit_test(attachments_get_distinct_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
