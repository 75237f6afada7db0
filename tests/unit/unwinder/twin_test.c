/* One thread's frames serve another only if its stack has the same calls in the same places. */
#include "tests/unit/unwinder/synthetic.h"
#include "unwinder/arch/x86_64.h"
#include "unwinder/twin.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static struct synthetic process;
static struct twins twins;
static struct frame copied[STACK_FRAME_LIMIT];
static uint64_t pc, from_worker, from_other_worker, from_start;

struct thread {
    struct registers registers;
    struct stack stack;
    struct twin twin;
};

/* The start calls a worker, which has five words of its own and calls the function at `pc`. */
static void lay_out(struct thread *thread, uint64_t worker, uint64_t local, size_t extra_depth)
{
    uint64_t top = synthetic_push(&process, 0, 3);
    synthetic_push(&process, 0, extra_depth);
    synthetic_push(&process, from_start, 1);
    synthetic_push(&process, local, 5);
    *thread = (struct thread){.twin = {&thread->registers, top, &thread->stack}};
    registers_set(&thread->registers, cpu_x86_64.sp, synthetic_push(&process, worker, 1));
    registers_set(&thread->registers, cpu_x86_64.pc, pc);
}

static uint64_t emit_worker(void)
{
    synthetic_emit(&process, "48 83 ec 28");
    uint64_t back = synthetic_emit_call(&process, pc);
    synthetic_emit(&process, "48 83 c4 28 c3");
    return back;
}

static int walk_first_thread(void **state)
{
    static struct thread first;
    (void)state;
    synthetic_reset(&process);
    pc = synthetic_emit(&process, "");
    synthetic_emit(&process, "90 c3");
    from_worker = emit_worker();
    from_other_worker = emit_worker();
    uint64_t start = synthetic_emit(&process, "");
    from_start = synthetic_emit(&process, "ff d0");
    synthetic_emit(&process, "f4");
    synthetic_add_cfi(&process, start, 0);

    lay_out(&first, from_worker, 1, 0);
    first.stack = synthetic_walk(&process, pc);
    twins = (struct twins){0};
    twins_add(&twins, &first.twin);
    return 0;
}

static bool copy(struct thread *thread)
{
    return twins_copy(&twins, &process.target, &thread->twin, copied);
}

static void a_twin_gets_what_its_own_walk_would_give(void **state)
{
    (void)state;
    struct thread thread;
    lay_out(&thread, from_worker, 2, 0);
    assert_true(copy(&thread));
    struct stack walked = synthetic_walk(&process, pc);
    assert_int_equal(walked.count, 3);
    assert_int_equal(thread.stack.count, 3);
    assert_int_equal(thread.stack.stop_reason, walked.stop_reason);
    for (uint32_t i = 0; i < walked.count; i++) {
        assert_int_equal(copied[i].pc, walked.frames[i].pc);
        assert_int_equal(copied[i].sp, walked.frames[i].sp);
        assert_int_equal(copied[i].trust, walked.frames[i].trust);
    }
}

static void any_difference_in_the_calls_means_a_walk(void **state)
{
    (void)state;
    struct thread thread;
    lay_out(&thread, from_other_worker, from_worker, 0);
    assert_false(copy(&thread));

    lay_out(&thread, from_worker, 1, 2);
    assert_false(copy(&thread));

    lay_out(&thread, from_worker, 1, 0);
    thread.registers.value[cpu_x86_64.pc]++;
    assert_false(copy(&thread));

    from_start++;
    lay_out(&thread, from_worker, 1, 0);
    assert_false(copy(&thread));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_twin_gets_what_its_own_walk_would_give, walk_first_thread),
        cmocka_unit_test_setup(any_difference_in_the_calls_means_a_walk, walk_first_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
