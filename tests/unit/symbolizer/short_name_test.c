#include "symbolizer/names/short_name.h"

#include "base/macros.h"
#include "symbolizer/demangle.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static struct arena arena = {.supplier = &arena_heap};

static const char *const symbols[][2] = {
    {"parse", "parse"},
    {"parse.isra.0.cold", "parse"},
    {"parse.llvm.1234", "parse"},
    {"__cxx_global_var_init.3", "__cxx_global_var_init"},
    {"main.serve", "main.serve"},
    {"main.partition", "main.partition"},
    {"_ZNK4shop4Cart3addEi.cold", "shop::Cart::add"},
    {"_ZNO4shop4Cart4takeEv", "shop::Cart::take"},
    {"_ZN4shop4CartIiEC2Ev", "shop::Cart::Cart"},
    {"_ZN4shop4CartD0Ev", "shop::Cart::~Cart"},
    {"_ZThn8_N4shop4Cart3addEi", "shop::Cart::add"},
    {"_Z4nameB5cxx11v", "name"},
    {"_Z6renderIiENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEET_", "render"},
    {"_Z5firstIiEPKcT_", "first"},
    {"_Z3sumIiEDTplfp_fp_ET_", "sum"},
    {"_ZN4shop12_GLOBAL__N_16Reader3runEv", "shop::Reader::run"},
    {"_ZN12_GLOBAL__N_16Reader3runEv", "Reader::run"},
    {"_ZN3KeyltEi", "Key::operator<"},
    {"_ZN3KeygtEi", "Key::operator>"},
    {"_ZN3KeylsEi", "Key::operator<<"},
    {"_ZN3KeylsIiEEvT_", "Key::operator<<"},
    {"_ZN3KeyltIiEEvT_", "Key::operator<"},
    {"_ZN3KeyeqIiEEbT_", "Key::operator=="},
    {"_ZN3KeyptEv", "Key::operator->"},
    {"_ZN3KeyclEv", "Key::operator()"},
    {"_ZN3KeyixEi", "Key::operator[]"},
    {"_ZN3KeynaEm", "Key::operator new[]"},
    {"_ZNK3KeycvbEv", "Key::operator bool"},
    {"_ZNK3Keycv3BoxIiEEv", "Key::operator Box"},
    {"_ZN3Key9operatorsEv", "Key::operators"},
    {"_ZZN2Ui4wireEvENKUlvE0_clEv", "Ui::wire"},
    {"_ZZNK2Ui4wireEvENKUlT_E_clIiEEDaS0_", "Ui::wire"},
    {"_ZZZ5startvENKUlvE_clEvENKUliE_clEi", "start"},
    {"_ZZ5startvENUlvE_4_FUNEv", "start"},
    {"_ZZ5startvENK3$_0clEv", "start"},
    {"_ZZ5startvEN3$_08__invokeEv", "start"},
    {"_ZNK3$_0clEv", "{lambda}"},
    {"_ZZ5startvEN5Local3runEv", "start::Local::run"},
    {"_ZNSt6vectorIiSaIiEE2atEm", "std::vector::at"},
    {"_ZNSs6appendEPKc", "std::string::append"},
    {"_Z5servePZ5serveiE15_Z5servei.Frame.actor", "serve"},
    {"_ZN4shop13Cart$LT$T$GT$3add17h3d74d9fc69638d17E", "shop::Cart::add"},
    {"_ZN4shop3pay28_$u7b$$u7b$closure$u7d$$u7d$17h3d74d9fc69638d17E.llvm.12", "shop::pay"},
    {"_Zli3_kmy", "operator\"\"_km"},
    {"_ZN4shop10._anon_1802goEv", "shop::go"},
    {"_RNCNvCs1234_4shop3pay0B3_", "shop::pay"},
    {"_RINvCs1234_4shop3paylEB2_", "shop::pay"},
    {"_RNvMCs1234_4shopINtB2_4CartlE3add", "shop::Cart::add"},
};

static void symbols_lose_what_a_build_adds(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(symbols); i++)
        assert_string_equal(short_name_from_symbol(&arena, symbols[i][0]), symbols[i][1]);
}

static void demangled_names_give_the_same(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(symbols); i++)
        assert_string_equal(
            short_name_from_demangled(&arena, demangle_symbol(&arena, symbols[i][0])),
            symbols[i][1]);
}

static void both_rust_manglings_agree_on_traits(void **state)
{
    (void)state;
    static const char *const names[] = {
        "<shop::Cart<T> as core::ops::Index<usize>>::index",
        "<shop::Cart<fn(u8) -> u8> as core::ops::Index<usize>>::index::{closure#0}",
        "shop::view::<impl core::ops::Index<usize> for shop::Cart<T>>::index"};
    for (size_t i = 0; i < COUNT(names); i++)
        assert_string_equal(short_name_from_demangled(&arena, names[i]),
                            "<shop::Cart as core::ops::Index>::index");
    assert_string_equal(short_name_from_symbol(&arena, "_RNvYNtCs1234_4shop4CartNtB4_3Pay5total"),
                        "shop::Pay::total");
}

static void rust_types_lose_their_arguments(void **state)
{
    (void)state;
    static const char *const names[][3] = {
        {"<&a::R<T> as a::T>::go", "<&a::R<f64> as a::T>::go", "<&a::R as a::T>::go"},
        {"<&mut [T] as a::T>::go", "<&mut [[u8; 2]] as a::T>::go", "<&mut [_] as a::T>::go"},
        {"<[T; N] as a::T>::go", "<[a::B; 3usize] as a::T>::go", "<[_; _] as a::T>::go"},
        {"<(A,B) as a::T>::go", "<(u8, a::B) as a::T>::go", "<(..) as a::T>::go"},
        {"a::<impl a::T for &str>::go", "<&str as a::T>::go", "<&str as a::T>::go"},
        {"a::<impl a::T for ()>::go", "<() as a::T>::go", "<() as a::T>::go"}};
    for (size_t i = 0; i < COUNT(names); i++) {
        assert_string_equal(short_name_from_demangled(&arena, names[i][0]), names[i][2]);
        assert_string_equal(short_name_from_demangled(&arena, names[i][1]), names[i][2]);
    }
}

static void damaged_names_stay_within_the_limit(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (unsigned round = 0; round < 20000; round++) {
        const char *symbol = symbols[round % COUNT(symbols)][0];
        char *name = strdup(rand_r(&seed) % 2 ? symbol : demangle_symbol(&arena, symbol));
        for (int changes = 0; changes < 3; changes++)
            name[(size_t)rand_r(&seed) % strlen(name)] = "<>(){}[]: .SIEN_0"[rand_r(&seed) % 17];
        const char *shortened = short_name_from_demangled(&arena, name);
        assert_true(!shortened || strlen(shortened) < SHORT_NAME_SIZE);
        free(name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(symbols_lose_what_a_build_adds),
                                       cmocka_unit_test(demangled_names_give_the_same),
                                       cmocka_unit_test(both_rust_manglings_agree_on_traits),
                                       cmocka_unit_test(rust_types_lose_their_arguments),
                                       cmocka_unit_test(damaged_names_stay_within_the_limit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
