/* Each method of finding a caller, on stacks that are laid out by hand. */
#include "base/macros.h"
#include "tests/unit/unwinder/synthetic.h"
#include "unwinder/arch/x86_64.h"
#include "unwinder/return_ring.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define GARBAGE UINT64_C(0x4141414141414141)
#define PUSH_RBX "53"
#define POP_RBX_RET "5b c3"
#define MAKE_RECORD "55 48 89 e5" /* push %rbp; mov %rsp, %rbp */
#define LEAVE_RET "c9 c3"
#define SUB_40 "48 83 ec 28"
#define ADD_40_RET "48 83 c4 28 c3"
#define ALLOCA "48 29 c4"
#define CALL_RAX "ff d0"
#define SPIN "eb fe"
#define SWITCH "ff e0"
#define NOP "90"

static struct synthetic process;

static uint64_t emit(const char *hex)
{
    return synthetic_emit(&process, hex);
}

static uint64_t here(void)
{
    return emit("");
}

static uint64_t push(uint64_t word, size_t count)
{
    return synthetic_push(&process, word, count);
}

/* The outermost function calls `function`, or else through a pointer. Gives the return address. */
static uint64_t start_with(uint64_t function)
{
    uint64_t start = here();
    uint64_t back = function ? synthetic_emit_call(&process, function) : emit(CALL_RAX);
    emit("f4");
    synthetic_add_cfi(&process, start, 0);
    push(back, 1);
    return back;
}

struct expected {
    uint64_t pc;
    enum frame_trust trust;
};

static struct stack check(uint64_t pc, enum stop_reason reason, const struct expected *callers)
{
    struct stack stack = synthetic_walk(&process, pc);
    size_t count = 1;
    for (; callers->pc != 0; callers++, count++) {
        assert_true(count < stack.count);
        assert_int_equal(stack.frames[count].pc, callers->pc);
        assert_string_equal(frame_trust_name(stack.frames[count].trust),
                            frame_trust_name(callers->trust));
    }
    assert_int_equal(stack.count, count);
    assert_int_equal(stack.frames[0].trust, TRUST_CONTEXT);
    assert_string_equal(stop_reason_name(stack.stop_reason), stop_reason_name(reason));
    return stack;
}
#define CHECK(pc, reason, ...) check(pc, reason, (struct expected[]){__VA_ARGS__, {0}})

static int reset(void **state)
{
    (void)state;
    synthetic_reset(&process);
    return 0;
}

static void cfi_walks_to_the_end(void **state)
{
    (void)state;
    uint64_t function = here(), pc = emit(SUB_40);
    emit(ADD_40_RET);
    synthetic_add_cfi(&process, function, 48);
    uint64_t back = start_with(function);
    push(0, 5);
    struct stack stack = CHECK(pc, STOP_END_OF_STACK, {back, TRUST_CFI});
    assert_true(stack_is_certain(&stack));
}

static void wrong_cfi_is_overruled(void **state)
{
    for (int has_stale_address = 0; has_stale_address < 2; has_stale_address++) {
        reset(state);
        uint64_t other = here();
        emit("c3");
        uint64_t stale = synthetic_emit_call(&process, other);
        uint64_t function = emit("c3"), pc = emit(SUB_40);
        emit(ADD_40_RET);
        synthetic_add_cfi(&process, function, 16);
        uint64_t back = start_with(function);
        push(has_stale_address ? stale : 0, 5);
        struct stack stack = CHECK(pc, STOP_END_OF_STACK, {back, TRUST_TROLL_VALID});
        assert_false(stack_is_certain(&stack));
    }
}

static void frame_pointer_undoes_alloca(void **state)
{
    (void)state;
    uint64_t pc = emit(MAKE_RECORD " " ALLOCA);
    emit(LEAVE_RET);
    uint64_t back = start_with(0);
    registers_set(&process.registers, X86_RBP, push(0, 1));
    push(back, 20);
    struct stack stack = CHECK(pc, STOP_END_OF_STACK, {back, TRUST_FRAME_POINTER});
    assert_int_equal(stack.frames[1].sp, SYNTHETIC_STACK + sizeof process.stack);
}

static void leaf_is_not_skipped_by_its_callers_frame_pointer(void **state)
{
    (void)state;
    uint64_t leaf = here();
    uint64_t function = emit(NOP " c3");
    emit(MAKE_RECORD);
    uint64_t inner = synthetic_emit_call(&process, leaf);
    emit(LEAVE_RET);
    uint64_t back = start_with(function);
    registers_set(&process.registers, X86_RBP, push(0, 1));
    push(inner, 1);
    CHECK(leaf, STOP_END_OF_STACK, {inner, TRUST_TROLL_VALID}, {back, TRUST_FRAME_POINTER});
}

static void every_instruction_of_a_function_gives_its_caller(void **state)
{
    static const struct {
        const char *code;
        size_t words; /* in the frame before it runs */
    } body[] = {{"f3 0f 1e fa", 0}, {"41 54", 0}, {PUSH_RBX, 1}, {SUB_40, 2}, {NOP, 7},
                {"48 83 c4 28", 7}, {"5b", 2},    {"41 5c", 1},  {"c3", 0}};
    for (size_t stop = 0; stop < COUNT(body); stop++) {
        reset(state);
        uint64_t pc = 0;
        for (size_t i = 0; i < COUNT(body); i++) {
            pc = i == stop ? here() : pc;
            emit(body[i].code);
        }
        uint64_t back = start_with(0);
        push(back, body[stop].words);
        struct stack stack = CHECK(pc, STOP_END_OF_STACK, {back, TRUST_TROLL_VALID});
        assert_int_equal(stack.frames[1].sp, SYNTHETIC_STACK + sizeof process.stack);
    }
}

static void scan_sees_through_a_tail_call_and_past_stale_addresses(void **state)
{
    (void)state;
    uint64_t stale = emit(CALL_RAX), function = emit(SPIN);
    uint64_t pc = emit("48 81 ec 08 80 00 00"); /* sub $0x8008, %rsp */
    uint64_t stub = emit(SPIN);
    synthetic_emit_jump(&process, function);
    uint64_t back = start_with(stub);
    push(stale, 0x8008 / 8);
    registers_set(&process.registers, X86_RBP, GARBAGE);
    CHECK(pc, STOP_END_OF_STACK, {back, TRUST_TROLL_VALID});
}

static void indirect_call_of_an_endless_function_is_only_likely(void **state)
{
    (void)state;
    uint64_t function_pointer = here(), pc = emit(SUB_40);
    emit(SPIN);
    uint64_t back = start_with(0);
    push(function_pointer, 5);
    CHECK(pc, STOP_END_OF_STACK, {back, TRUST_TROLL_LIKELY});
}

static void switch_is_not_taken_for_a_tail_call(void **state)
{
    (void)state;
    uint64_t stale = emit(CALL_RAX), function = emit(SPIN), pc = emit(SUB_40);
    emit(SWITCH);
    uint64_t back = start_with(function);
    push(stale, 5);
    CHECK(pc, STOP_END_OF_STACK, {back, TRUST_TROLL_VALID});
}

static void call_that_never_returns_does_not_lead_into_the_next_function(void **state)
{
    (void)state;
    uint64_t fatal = here(), stale = emit(CALL_RAX), function = emit(SPIN);
    emit(SUB_40);
    uint64_t inner = synthetic_emit_call(&process, fatal);
    emit(PUSH_RBX " " POP_RBX_RET);
    uint64_t back = start_with(function);
    push(stale, 5);
    push(inner, 1);
    CHECK(fatal, STOP_END_OF_STACK, {inner, TRUST_TROLL_VALID}, {back, TRUST_TROLL_VALID});
}

static void wild_call_has_its_caller_on_top(void **state)
{
    (void)state;
    uint64_t back = start_with(0);
    CHECK(GARBAGE, STOP_END_OF_STACK, {back, TRUST_TROLL_VALID});
}

static void nothing_is_invented_when_lost(void **state)
{
    (void)state;
    uint64_t other = here();
    emit("c3");
    uint64_t stale = synthetic_emit_call(&process, other), pc = emit(SPIN);
    emit(SPIN);
    push(stale, 10);
    push(pc, 10);
    CHECK(pc, STOP_LOST, {0});
    process.sp = COUNT(process.stack);
    CHECK(pc, STOP_UNREADABLE, {0});
}

static void signal_frame_gives_the_interrupted_registers(void **state)
{
    (void)state;
    uint64_t leaf = here(), handler = emit("c3"), trampoline = emit("c3 " NOP);
    emit("48 c7 c0 0f 00 00 00 0f 05");
    uint64_t back = start_with(leaf), interrupted_sp = push(0, 0);
    push(0, 21);
    push(leaf, 1);
    push(interrupted_sp, 1);
    push(0, 15 + 5);
    push(trampoline, 1);
    struct stack stack = CHECK(handler, STOP_END_OF_STACK, {trampoline, TRUST_TROLL_VALID},
                               {leaf, TRUST_CFI}, {back, TRUST_TROLL_VALID});
    assert_int_equal(stack.frames[1].flags, FRAME_TRAMPOLINE);
    assert_int_equal(stack.frames[2].flags, FRAME_EXACT_PC);
}

static void trampoline_without_a_signal_frame_is_no_caller(void **state)
{
    (void)state;
    uint64_t handler = emit("c3"), trampoline = emit("c3 " NOP);
    emit("48 c7 c0 0f 00 00 00 0f 05");
    push(0, 64);
    push(trampoline, 1);
    CHECK(handler, STOP_LOST, {0});
}

static void return_stack_outlives_the_stack(void **state)
{
    (void)state;
    uint64_t function = here(), hooked = emit(SUB_40 " " CALL_RAX), pc = emit(NOP);
    emit(ADD_40_RET);
    uint64_t back = start_with(function);
    process.sp = COUNT(process.stack);
    struct return_ring ring = {.entries = {{back, function, hooked, push(GARBAGE, 6)}}};
    CHECK(pc, STOP_LOST, {0});

    process.return_ring = &ring;
    struct stack stack = CHECK(pc, STOP_END_OF_STACK, {back, TRUST_RETURN_STACK});
    assert_true(stack.overwritten.detected);
    assert_int_equal(stack.overwritten.frame, 0);
    assert_int_equal(stack.overwritten.expected, back);
    assert_int_equal(stack.overwritten.found, GARBAGE);
}

static void deep_stack_keeps_both_ends_in_order(void **state)
{
    for (uint32_t depth = STACK_FRAME_LIMIT - 2; depth < 5000; depth += depth % 2 ? 1 : 733) {
        reset(state);
        uint64_t function = here();
        emit(PUSH_RBX);
        uint64_t inner = synthetic_emit_call(&process, function);
        emit(POP_RBX_RET);
        uint64_t back = start_with(function);
        push(inner, 2 * depth - 1);
        struct stack stack = synthetic_walk(&process, inner);
        assert_int_equal(stack.count + stack.omitted, depth + 1);
        assert_int_equal(stack.frames[stack.count - 1].pc, back);
        for (uint32_t i = 1; i < stack.count; i++)
            assert_int_equal(stack.frames[i].sp - stack.frames[i - 1].sp,
                             16 * (1 + (i == stack.omitted_at ? stack.omitted : 0)));
    }
}

static void passed_deadline_leaves_the_innermost_frame(void **state)
{
    (void)state;
    start_with(0);
    process.target.deadline = 1;
    CHECK(GARBAGE, STOP_LIMIT, {0});
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup(name, reset)
    const struct CMUnitTest tests[] = {
        TEST(cfi_walks_to_the_end),
        TEST(wrong_cfi_is_overruled),
        TEST(frame_pointer_undoes_alloca),
        TEST(leaf_is_not_skipped_by_its_callers_frame_pointer),
        TEST(every_instruction_of_a_function_gives_its_caller),
        TEST(scan_sees_through_a_tail_call_and_past_stale_addresses),
        TEST(indirect_call_of_an_endless_function_is_only_likely),
        TEST(switch_is_not_taken_for_a_tail_call),
        TEST(call_that_never_returns_does_not_lead_into_the_next_function),
        TEST(wild_call_has_its_caller_on_top),
        TEST(nothing_is_invented_when_lost),
        TEST(signal_frame_gives_the_interrupted_registers),
        TEST(trampoline_without_a_signal_frame_is_no_caller),
        TEST(return_stack_outlives_the_stack),
        TEST(deep_stack_keeps_both_ends_in_order),
        TEST(passed_deadline_leaves_the_innermost_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
