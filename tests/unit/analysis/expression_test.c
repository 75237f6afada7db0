#include "analysis/variables/expression.h"

#include "base/macros.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { RAX = 0, RBX = 3, XMM0 = 17, MEMORY_START = 0x7000 };

static const uint8_t captured[] = {1, 2, 3, 4, 5, 6, 7, 8};

/* A caller's frame in which rbx, alone, points to captured memory. */
static enum value_state evaluate(const struct cpu *cpu, Dwarf_Op *operations, size_t count,
                                 uint64_t *value)
{
    struct report_memory memory = {{MEMORY_START, MEMORY_START + sizeof captured}, captured};
    struct report report = {.cpu = cpu, .memory = &memory, .memory_count = 1};
    struct activation activation = {&(struct process){&report}, .has_all_preserved = true};
    registers_set(&activation.registers, RBX, MEMORY_START);
    struct expression expression = {.operations = operations, .count = count};
    struct operand result = {0};
    enum value_state state = expression_evaluate(&expression, &activation, &result);
    *value = result.bits;
    return state;
}

#define ASSERT_RESULT(cpu, state, expected, ...)                                                   \
    do {                                                                                           \
        Dwarf_Op operations[] = {__VA_ARGS__};                                                     \
        uint64_t value;                                                                            \
        assert_int_equal(evaluate(cpu, operations, COUNT(operations), &value), state);             \
        assert_int_equal(value, expected);                                                         \
    } while (0)
#define ASSERT_VALUE(...) ASSERT_RESULT(&cpu_x86_64, VALUE_KNOWN, __VA_ARGS__)
#define ASSERT_STATE(state, ...) ASSERT_RESULT(&cpu_x86_64, state, 0, __VA_ARGS__)

static void arithmetic_has_the_signs_that_dwarf_gives_it(void **state)
{
    (void)state;
    const Dwarf_Op minus_seven = {DW_OP_consts, (Dwarf_Word)-7};
    ASSERT_VALUE(-3, minus_seven, {DW_OP_lit2}, {DW_OP_div});
    ASSERT_VALUE((UINT64_MAX - 6) % 5, minus_seven, {DW_OP_lit5}, {DW_OP_mod});
    ASSERT_VALUE(-4, minus_seven, {DW_OP_lit1}, {DW_OP_shra});
    ASSERT_VALUE(1, minus_seven, {DW_OP_const1u, 63}, {DW_OP_shr});
    ASSERT_VALUE(0, minus_seven, {DW_OP_const1u, 64}, {DW_OP_shl});
    ASSERT_VALUE(1, minus_seven, {DW_OP_lit0}, {DW_OP_lt});
    ASSERT_VALUE(7, minus_seven, {DW_OP_abs});
    ASSERT_VALUE(INT64_MIN, {DW_OP_consts, (Dwarf_Word)INT64_MIN}, {DW_OP_lit0}, {DW_OP_not},
                 {DW_OP_div});
}

static void words_are_those_of_the_reports_cpu(void **state)
{
    (void)state;
    struct cpu narrow = cpu_x86_64;
    narrow.word_size = 4;
    narrow.big_endian = true;
    ASSERT_RESULT(&narrow, VALUE_KNOWN, UINT32_MAX, {DW_OP_lit1}, {DW_OP_neg});
    ASSERT_RESULT(&narrow, VALUE_KNOWN, 0x02030405, {DW_OP_breg3, 1}, {DW_OP_deref});
    ASSERT_VALUE(0x0302, {DW_OP_breg3, 1}, {DW_OP_deref_size, 2});
}

static void the_stack_is_reordered_and_branches_are_taken(void **state)
{
    (void)state;
    ASSERT_VALUE(2, {DW_OP_lit1}, {DW_OP_lit2}, {DW_OP_lit3}, {DW_OP_rot});
    ASSERT_VALUE(3, {DW_OP_lit1}, {DW_OP_lit2}, {DW_OP_lit3}, {DW_OP_rot}, {DW_OP_pick, 2});
    ASSERT_VALUE(3, {DW_OP_lit2}, {DW_OP_lit5}, {DW_OP_swap}, {DW_OP_minus});
    ASSERT_VALUE(4, {DW_OP_lit4}, {DW_OP_lit1, .offset = 1}, {DW_OP_bra, 1, .offset = 2},
                 {DW_OP_neg, .offset = 5}, {DW_OP_nop, .offset = 6});
}

static void what_is_missing_is_never_made_up(void **state)
{
    (void)state;
    ASSERT_STATE(VALUE_OPTIMIZED_OUT, {DW_OP_reg0 + RAX});
    ASSERT_STATE(VALUE_OPTIMIZED_OUT, {DW_OP_entry_value});
    ASSERT_STATE(VALUE_NOT_CAPTURED, {DW_OP_reg0 + XMM0});
    ASSERT_STATE(VALUE_NOT_CAPTURED, {DW_OP_breg3, 1}, {DW_OP_deref});
    ASSERT_STATE(VALUE_NOT_CAPTURED, {DW_OP_call_frame_cfa});
}

static void a_faulty_expression_ends(void **state)
{
    (void)state;
    ASSERT_STATE(VALUE_UNSUPPORTED, {DW_OP_lit1}, {DW_OP_plus});
    ASSERT_STATE(VALUE_UNSUPPORTED, {DW_OP_lit1}, {DW_OP_lit0}, {DW_OP_div});
    ASSERT_STATE(VALUE_UNSUPPORTED, {DW_OP_breg3}, {DW_OP_deref_size, 9});
    ASSERT_STATE(VALUE_UNSUPPORTED, {DW_OP_skip, (Dwarf_Word)-3});
    ASSERT_STATE(VALUE_UNSUPPORTED, {DW_OP_lit1}, {DW_OP_skip, (Dwarf_Word)-4, .offset = 1});
    ASSERT_STATE(VALUE_UNSUPPORTED, {DW_OP_lit1}, {DW_OP_lit1}, {DW_OP_xderef});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic_has_the_signs_that_dwarf_gives_it),
        cmocka_unit_test(words_are_those_of_the_reports_cpu),
        cmocka_unit_test(the_stack_is_reordered_and_branches_are_taken),
        cmocka_unit_test(what_is_missing_is_never_made_up),
        cmocka_unit_test(a_faulty_expression_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
