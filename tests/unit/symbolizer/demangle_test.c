#include "base/text.h"
#include "symbolizer/demangle.h"
#include "symbolizer/names/short_name.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

static struct arena arena = {.supplier = &arena_heap};

static void demangles_cxx_and_rust(void **state)
{
    (void)state;
    assert_string_equal(demangle_symbol(&arena, "_ZNK4shop6Basket5totalEi"),
                        "shop::Basket::total(int) const");
    assert_string_equal(demangle_symbol(&arena, "_ZN4shop13Cart$LT$T$GT$3add17h3d74d9fc69638d17E"),
                        "shop::Cart<T>::add");
    assert_string_equal(demangle_symbol(&arena, "_RNvNtCs1234_4shop4cart3add"), "shop::cart::add");
    assert_string_equal(demangle_type(&arena, "St13runtime_error"), "std::runtime_error");
    assert_string_equal(demangle_type(&arena, "PKc"), "char const*");
    assert_string_equal(demangle_type(&arena, "*N12_GLOBAL__N_14OopsE"),
                        "(anonymous namespace)::Oops");
}

static void drops_a_functions_suffix(void **state)
{
    (void)state;
    assert_string_equal(demangle_function(&arena, "_ZL5parsei.isra.0.cold"), "parse(int)");
    assert_string_equal(demangle_function(&arena, "_Z5parsei@@V1.2"), "parse(int)");
    assert_string_equal(demangle_function(&arena, "_Z5servePZ5serveiE15_Z5servei.Frame.actor"),
                        "serve(serve(int)::_Z5servei.Frame*)");
    assert_string_equal(demangle_function(&arena, "_Zebra.1"), "_Zebra.1");
}

static void leaves_other_names_alone(void **state)
{
    (void)state;
    const char *const names[] = {"", "i", "main", "_Z", "_Zebra", "_R", "_Restart"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        assert_ptr_equal(demangle_symbol(&arena, names[i]), names[i]);
}

/* Each parameter is a pair of the one before, so the text doubles 30 times. */
static void gives_up_on_a_name_that_explodes(void **state)
{
    (void)state;
    char name[1024];
    struct text text = TEXT_IN(name);
    text_append_string(&text, "_Z1f1PIiiE");
    for (const char *id = "0123456789ABCDEFGHIJKLMNOPQRST"; *id; id++)
        text_format(&text, "S_IS%c_S%c_E", *id, *id);
    assert_ptr_equal(demangle_symbol(&arena, name), name);
    name[sizeof "_Z1f1PIiiES_IS0_S0_E" - 1] = '\0';
    assert_string_equal(demangle_symbol(&arena, name),
                        "f(P<int, int>, P<P<int, int>, P<int, int> >)");
}

/* The same doubling, but inside an expansion, which is searched before anything is printed. */
static const char *nest_in_expansion(struct text text, const char *start, int depth,
                                     const char *end)
{
    static const char ids[] = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    text_format(&text, "%sDp1QI1PIiiE", start);
    for (int i = 0; i < depth; i++)
        text_format(&text, "S0_IS%c_S%c_S%c_E", ids[i], ids[i], ids[i]);
    text_format(&text, "E%s", end);
    return text.bytes;
}

static void gives_up_on_a_search_for_a_pack(void **state)
{
    (void)state;
    char name[1024];
    assert_string_equal(demangle_symbol(&arena, nest_in_expansion(TEXT_IN(name), "_Z1f", 1, "")),
                        "f((Q<P<int, int>, P<P<int, int>, P<int, int>, P<int, int> > >)...)");
    assert_ptr_equal(demangle_symbol(&arena, nest_in_expansion(TEXT_IN(name), "_Z1f", 34, "")),
                     name);
    assert_ptr_equal(demangle_type(&arena, nest_in_expansion(TEXT_IN(name), "", 34, "")), name);
    nest_in_expansion(TEXT_IN(name), "_Z1f", 34, "DTsr1A1xE");
    assert_ptr_equal(demangle_symbol(&arena, name), name);
    nest_in_expansion(TEXT_IN(name), "_Zcv", 34, "v");
    assert_string_equal(short_name_from_symbol(&arena, name), "operator auto");
}

/* Each function's argument is a pack of the one before, and the first is empty. */
static const char *nest_empty_packs(struct text text, int depth)
{
    text_append_string(&text, "_Z1fIJJEEEv");
    for (int i = 0; i < depth; i++)
        text_append_string(&text, "1AIL_Z1gIJJT_T_T_T_EEEv");
    text_append_string(&text, "T_");
    for (int i = 0; i < depth; i++)
        text_append_string(&text, "EE");
    return text.bytes;
}

static void gives_up_on_countless_empty_packs(void **state)
{
    (void)state;
    char name[1024];
    assert_string_equal(
        demangle_symbol(&arena, nest_empty_packs(TEXT_IN(name), 5)),
        "void f<>(A<void g<>(A<void g<>(A<void g<>(A<void g<>(A<void g<>()>)>)>)>)>)");
    assert_ptr_equal(demangle_symbol(&arena, nest_empty_packs(TEXT_IN(name), 30)), name);
}

static void gives_up_on_endless_backtracking(void **state)
{
    (void)state;
    char name[1024];
    struct text text = TEXT_IN(name);
    text_append_string(&text, "_ZN1Acv");
    for (int i = 0; i < 60; i++)
        text_append_string(&text, "T_I");
    for (int i = 0; i < 61; i++)
        text_append_string(&text, i ? "E" : "iE");
    text_append_string(&text, "v");
    assert_ptr_equal(demangle_symbol(&arena, name), name);
    assert_string_equal(short_name_from_symbol(&arena, name), name);
    assert_string_equal(demangle_symbol(&arena, "_ZN1AcvT_IiEEv"), "A::operator int<int>()");
}

static void gives_up_on_countless_lifetimes(void **state)
{
    (void)state;
    const char *name = "_RNvMINvC1a1bFGzzzzzzzzz_EuEu1c";
    assert_ptr_equal(demangle_symbol(&arena, name), name);
    assert_string_equal(demangle_symbol(&arena, "_RNvC4shop11CFGNode_new"), "shop::CFGNode_new");
    assert_string_equal(demangle_symbol(&arena, "_RINvC4shop3addFG_RL0_hEuE"),
                        "shop::add::<for<'a> fn(&'a u8)>");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(demangles_cxx_and_rust),
                                       cmocka_unit_test(drops_a_functions_suffix),
                                       cmocka_unit_test(leaves_other_names_alone),
                                       cmocka_unit_test(gives_up_on_a_name_that_explodes),
                                       cmocka_unit_test(gives_up_on_a_search_for_a_pack),
                                       cmocka_unit_test(gives_up_on_countless_empty_packs),
                                       cmocka_unit_test(gives_up_on_endless_backtracking),
                                       cmocka_unit_test(gives_up_on_countless_lifetimes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
