#include "analysis/grouping/stable_name.h"

#include "base/macros.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void names_lose_what_a_build_adds(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"parse", "parse"},
        {"parse.isra.0.cold", "parse"},
        {"main.serve", "main.serve"},
        {"compiled loop", "compiled loop"},
        {"shop::Cart::add(int) const [clone .cold]", "shop::Cart::add"},
        {"unsigned int sum<int, 3>(std::array<int, 3> const&)", "sum"},
        {"sum<int, 3>", "sum"},
        {"Cart::operator<(Cart const&)", "Cart::operator"},
        {"shop::(anonymous namespace)::Cart::add(int)", "add"},
        {"main::{lambda()#1}::operator()() const", "operator"},
        {"operator()", "operator"},
        {"shop::pay::h0123456789abcdef", "shop::pay"},
        {"<Cart as Drop>::drop", "<Cart as Drop>::drop"},
        {")(", ")"},
    };
    char buffer[STABLE_NAME_SIZE];
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_string_equal(stable_name(cases[i][0], buffer), cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(names_lose_what_a_build_adds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
