/* URLs, backing off and the options of the public call. Nothing here opens a connection. */
#include "base/clock.h"
#include "uploader/protocols/protocol.h"
#include "uploader/queue/state.h"

#include <faultline/upload.h>

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void urls_choose_their_protocol_and_endpoint(void **state)
{
    static const char *const cases[][3] = {
        {"HTTP://127.0.0.1", "breakpad", "http://127.0.0.1/"},
        {"http://127.0.0.1/42", "breakpad", "http://127.0.0.1/42"},
        {"http://me:pw@127.0.0.1/v42", "breakpad", "http://127.0.0.1/v42"},
        {"http://me:pw@127.0.0.1/42?a=1#b", "breakpad", "http://127.0.0.1/42?a=1"},
        {"\ufeff\"http://127.0.0.1/a\"\u00a0", "breakpad", "http://127.0.0.1/a"},
        {"<http://127.0.0.1/a b?p=My App%21>", "breakpad", "http://127.0.0.1/a%20b?p=My%20App%21"},
        {"https://key@127.0.0.1/42/", "sentry", "https://127.0.0.1/api/42/envelope/"},
        {"\thttps://key:old@[::1]:9/a/7\r\n", "sentry", "https://[::1]:9/a/api/7/envelope/"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct server server;
        assert_true(server_init(&server, cases[i][0], NULL, NULL));
        assert_string_equal(protocol_select(&server, NULL, NULL)->name, cases[i][1]);
        assert_string_equal(server.endpoint, cases[i][2]);
        server_release(&server);
    }
}

static void backing_off_grows_to_its_limit(void **state)
{
    (void)state;
    assert_int_equal(upload_state_backoff(1), 0);
    uint64_t longest = 2 * SECOND;
    for (unsigned failures = 2; failures < 100; failures++) {
        assert_in_range(upload_state_backoff(failures), longest / 2, longest);
        longest = MIN(4 * longest, 6 * 3600 * SECOND);
    }
}

static void options_are_read_only_as_far_as_their_size(void **state)
{
    struct faultline_upload_options options = {.url = "http://127.0.0.1/", .protocol = "pigeon"};
    struct faultline_error error;
    (void)state;
    assert_int_equal(faultline_upload(&options, &error), FAULTLINE_ERROR_ARGUMENT);
    assert_non_null(strstr(error.message, "size"));

    options.size = offsetof(struct faultline_upload_options, key);
    options.key = options.directory = (const char *)1;
    assert_int_equal(faultline_upload(&options, &error), FAULTLINE_ERROR_ARGUMENT);
    assert_non_null(strstr(error.message, "pigeon"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_choose_their_protocol_and_endpoint),
        cmocka_unit_test(backing_off_grows_to_its_limit),
        cmocka_unit_test(options_are_read_only_as_far_as_their_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
