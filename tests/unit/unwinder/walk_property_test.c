/* On random code, random stacks and damaged CFI, a walk of any CPU ends and keeps its promises. */
#include "base/macros.h"
#include "tests/unit/unwinder/synthetic.h"
#include "unwinder/return_ring.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { ROUNDS = 150, STACK_WORDS = 200 };

static struct synthetic process;
static unsigned seed;

static uint64_t below(uint64_t limit)
{
    return (uint64_t)rand_r(&seed) % limit;
}

static uint64_t random_code_address(void)
{
    return SYNTHETIC_CODE + below(process.code_size);
}

static uint64_t random_word(void)
{
    uint64_t choices[] = {random_code_address(),
                          random_code_address(),
                          0,
                          UINT64_MAX - below(16),
                          SYNTHETIC_STACK + sizeof process.stack - 8 * below(STACK_WORDS),
                          below(RAND_MAX) << 33 | below(RAND_MAX)};
    return choices[below(COUNT(choices))];
}

static void emit_random_function(void)
{
    static const char *const pieces[] = {"55 48 89 e5", "c9",
                                         "c3",          "53",
                                         "5b",          "48 83 ec 18",
                                         "48 83 c4 18", "ff d0",
                                         "ff e0",       "74 f0",
                                         "75 08",       "eb fa",
                                         "48 29 c4",    "48 c7 c0 0f 0 0 0 0f 05"};
    uint64_t start = synthetic_emit(&process, "");
    for (uint64_t left = 1 + below(24); left > 0; left--) {
        if (below(4) == 0)
            synthetic_emit_call(&process, random_code_address());
        else if (below(4) == 0)
            process.code[process.code_size++] = (uint8_t)below(256);
        else
            synthetic_emit(&process, pieces[below(COUNT(pieces))]);
    }
    if (below(2))
        synthetic_add_cfi(&process, start, (int64_t)below(96) - 32);
}

static void make_random_process(const struct cpu *cpu, struct return_ring *ring)
{
    synthetic_reset(&process);
    process.target.cpu = cpu;
    for (int i = 0; i < SYNTHETIC_FUNCTIONS; i++)
        emit_random_function();
    for (int i = 0; i < STACK_WORDS; i++)
        synthetic_push(&process, random_word(), 1);
    for (unsigned i = 0; i < cpu->register_count; i++)
        if (below(8) != 0)
            registers_set(&process.registers, i, random_word());
    *ring = (struct return_ring){.top = sizeof ring->entries / 2};
    for (uint32_t i = 0; i < RETURN_RING_SIZE; i++)
        ring->entries[i] =
            (struct return_entry){random_word(), random_word(), random_word(), random_word(),
                                  i * (uint32_t)sizeof *ring->entries};
}

static void check_step(const struct walk_cursor *cursor, uint64_t callee_sp)
{
    const struct walk_frame *frame = &cursor->frame;
    const struct cpu *cpu = cursor->target->cpu;
    assert_true(cursor->depth < 100 * STACK_WORDS);
    assert_in_range(frame->trust, TRUST_CFI, TRUST_COUNT - 1);
    if (frame->trust == TRUST_RETURN_STACK || frame->trust == TRUST_REGISTER_STACK ||
        (frame->flags & FRAME_EXACT_PC))
        return;
    assert_true(frame->registers.value[cpu->sp] >= callee_sp);
    assert_in_range(frame->registers.value[cpu->pc], SYNTHETIC_CODE,
                    SYNTHETIC_CODE + sizeof process.code);
}

static void random_walks_end_in_bounds(void **state)
{
    (void)state;
    size_t steps = 0;
    for (const struct cpu *const *cpu = cpu_list; *cpu; cpu++) {
        for (unsigned round = 0; round < (*cpu == &cpu_x86_64 ? 10 * ROUNDS : ROUNDS); round++) {
            struct return_ring ring;
            struct walk_cursor cursor;
            seed = round;
            make_random_process(*cpu, &ring);
            walk_begin(&cursor, &process.target, &process.registers);
            cursor.return_ring = round % 4 == 0 ? &ring : NULL;
            for (uint64_t sp; sp = cursor.frame.registers.value[(*cpu)->sp], walk_step(&cursor);) {
                check_step(&cursor, sp);
                steps++;
            }
            assert_in_range(cursor.stop_reason, STOP_END_OF_STACK, STOP_COUNT - 1);
        }
    }
    assert_true(steps > ROUNDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_walks_end_in_bounds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
