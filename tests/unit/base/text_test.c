#include "base/text.h"

#include "tests/support/unit.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* In a buffer of any size, so that every way of being cut short is tried. */
__attribute__((format(printf, 1, 2))) static void check_like_printf(const char *format, ...)
{
    char expected[160], found[sizeof expected];
    size_t capacity = 1 + random_below(sizeof found);
    struct text text = text_begin(found, capacity);
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    size_t length = (size_t)vsnprintf(expected, capacity, format, arguments);
    text_vformat(&text, format, again);
    va_end(again);
    va_end(arguments);
    assert_string_equal(found, expected);
    assert_int_equal(text.length, strlen(expected));
    assert_int_equal(text.truncated, length >= capacity);
}

TEST(formats_give_what_printf_gives)
{
    for (int round = 0; round < 2000; round++) {
        unsigned long long bits = round % 2 ? random_number() : ~random_number();
        check_like_printf("%d|%7d|%-7d|%07d|", (int)bits, (int)bits, (int)bits, (int)bits);
        check_like_printf("%u %x %08x %ld", (unsigned)bits, (unsigned)bits, (unsigned)bits,
                          (long)bits);
        check_like_printf("%lld %llu %016llx %zu", (long long)bits, bits, bits, (size_t)bits);
        check_like_printf("%s%8s|%-8s|%.*s %c 100%%", "", "right", "left", (int)(bits % 8) - 1,
                          "prefix", 'c');
        check_like_printf("%d %lld %llu", INT_MIN, LLONG_MIN, ULLONG_MAX);
    }
}

static const char *printable(const char *bytes, size_t length, size_t capacity)
{
    static char buffer[256];
    struct text text = text_begin(buffer, capacity);
    text_append_printable(&text, bytes, length);
    return buffer;
}

TEST(what_could_steer_a_terminal_is_escaped)
{
    static const char *const cases[][2] = {
        {"журнал 語 🧵", "журнал 語 🧵"},
        {"a\033[2J\r\n\t\x7f", "a\\x1b[2J\\x0d\\x0a\\x09\\x7f"},
        {"\xc2\x9b", "\\xc2\\x9b"},                         /* the one-character CSI */
        {"\xe2\x80\xa8", "\\xe2\\x80\\xa8"},                /* line separator */
        {"\u202e\u202c", "\\xe2\\x80\\xae\\xe2\\x80\\xac"}, /* right-to-left override */
        {"\xc0\xaf\xff\xe8\xaa", "\\xc0\\xaf\\xff\\xe8\\xaa"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_string_equal(printable(cases[i][0], strlen(cases[i][0]), 256), cases[i][1]);
    assert_string_equal(printable("a\0b", 3, 256), "a\\x00b");
}

TEST(printable_text_stays_so_wherever_it_is_cut)
{
    static const char alphabet[] = "a\n語é\xff🧵";
    for (int round = 0; round < 5000; round++) {
        char raw[16], whole[256], cut[256];
        for (size_t i = 0; i < sizeof raw; i += 4)
            memcpy(raw + i, alphabet + random_below(sizeof alphabet - 3), 4);
        text_print(whole, sizeof whole, "%s", printable(raw, sizeof raw, sizeof whole));
        text_print(cut, sizeof cut, "%s", printable(raw, sizeof raw, 1 + random_below(64)));
        assert_in_range(strlen(whole), sizeof raw, sizeof raw * TEXT_PRINTABLE_GROWTH);
        assert_memory_equal(cut, whole, strlen(cut));
        assert_string_equal(printable(cut, strlen(cut), 256), cut);
    }
}

static bool parse(const char *digits, unsigned base, uint64_t *value)
{
    return text_parse_number(&digits, digits + strlen(digits), base, value);
}

TEST(numbers_are_parsed_up_to_the_largest)
{
    uint64_t value;
    assert_true(parse("18446744073709551615", 10, &value) && value == UINT64_MAX);
    assert_true(parse("00FFFFffffFFFFffff", 16, &value) && value == UINT64_MAX);
    assert_true(parse("12ab", 10, &value) && value == 12);
    assert_false(parse("18446744073709551616", 10, &value));
    assert_false(parse("10000000000000000", 16, &value));
    assert_false(parse("", 10, &value) || parse("-1", 10, &value) || parse("g", 16, &value));

    const char *digits = "1234", *cursor = digits;
    assert_true(text_parse_number(&cursor, digits + 2, 10, &value) && value == 12);
    assert_ptr_equal(cursor, digits + 2);
}

TEST(the_hash_is_fnv_1a)
{
    assert_int_equal(text_hash(TEXT_HASH_START, "a", 1), 0xaf63dc4c8601ec8c);
    assert_int_equal(text_hash(text_hash(TEXT_HASH_START, "foo", 3), "bar", 3), 0x85944171f73967e8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_give_what_printf_gives),
        cmocka_unit_test(what_could_steer_a_terminal_is_escaped),
        cmocka_unit_test(printable_text_stays_so_wherever_it_is_cut),
        cmocka_unit_test(numbers_are_parsed_up_to_the_largest),
        cmocka_unit_test(the_hash_is_fnv_1a),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
