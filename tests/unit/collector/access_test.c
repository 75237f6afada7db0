#include "collector/http/access.h"

#include "base/macros.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* Nothing here listens: the decision comes before that. */
static bool may_serve(const char *text, const char *upload_key)
{
    union address address;
    struct access access;
    assert_true(address_parse(&address, text));
    return access_init(&access, &(struct collector_options){.upload_key = upload_key}, &address,
                       NULL);
}

static void test_loopback_needs_no_upload_key(void **state)
{
    (void)state;
    static const char *const addresses[] = {"127.0.0.1", "127.8.9.1", "Localhost", "::1", "[::1]"};
    for (size_t i = 0; i < COUNT(addresses); i++)
        assert_true(may_serve(addresses[i], NULL));
}

static void test_any_other_address_needs_one(void **state)
{
    (void)state;
    static const char *const addresses[] = {"0.0.0.0", "::", "192.0.2.127", "[2001:db8::1]"};
    for (size_t i = 0; i < COUNT(addresses); i++) {
        assert_false(may_serve(addresses[i], NULL));
        assert_true(may_serve(addresses[i], "key"));
    }
}

static void test_names_and_fragments_are_no_addresses(void **state)
{
    (void)state;
    static const char *const texts[] = {"", "[", "[]", "[::1", "127.1", "127.0.0.1.test"};
    for (size_t i = 0; i < COUNT(texts); i++)
        assert_false(address_parse(&(union address){0}, texts[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_loopback_needs_no_upload_key),
        cmocka_unit_test(test_any_other_address_needs_one),
        cmocka_unit_test(test_names_and_fragments_are_no_addresses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
