#include "base/utf8.h"

#include "tests/support/unit.h"

#include <locale.h>
#include <string.h>
#include <wchar.h>

TEST(every_character_comes_back)
{
    for (uint32_t code = 0; code <= 0x10ffff; code++) {
        char bytes[4];
        size_t size = utf8_encode(code, bytes), decoded;
        bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
        assert_int_equal(utf8_decode(bytes, size, &decoded), is_surrogate ? UTF8_INVALID : code);
        assert_int_equal(decoded, is_surrogate ? 1 : size);
    }
}

TEST(any_bytes_decode_as_in_the_c_library)
{
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    for (int round = 0; round < 100000; round++) {
        char bytes[4] = {(char)(1 + random_below(255))};
        for (size_t i = 1; i < sizeof bytes; i++)
            bytes[i] = (char)(0x78 + random_below(0x50));
        size_t length = 1 + random_below(4), size;
        wchar_t code = 0;
        size_t expected = mbrtowc(&code, bytes, length, &(mbstate_t){0});
        bool valid = expected <= length && code <= 0x10ffff;
        assert_int_equal(utf8_decode(bytes, length, &size), valid ? (uint32_t)code : UTF8_INVALID);
        assert_int_equal(size, valid ? expected : 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_character_comes_back),
        cmocka_unit_test(any_bytes_decode_as_in_the_c_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
