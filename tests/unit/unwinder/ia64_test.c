#include "unwinder/arch/ia64.h"

#include "base/macros.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include <cmocka.h>

static const uint64_t bases[] = {0x1000, 0x60000fff7fffc000, 0x9fffffff7f600000};

static bool is_nat_slot(uint64_t slot)
{
    return (slot & 0x1f8) == 0x1f8;
}

/* Moves as the hardware does, a slot at a time, and checks every stop on the way. */
static void check_from(uint64_t start, int64_t direction)
{
    uint64_t slot = start;
    for (int64_t count = 0; count * direction <= 300; count += direction) {
        assert_int_equal(ia64_skip_registers(start, count), slot);
        assert_int_equal(ia64_skip_registers(slot, -count), start);
        assert_int_equal(ia64_count_registers(start, slot), count);
        assert_int_equal(ia64_count_registers(slot, start), -count);
        do
            slot += (uint64_t)(8 * direction);
        while (is_nat_slot(slot));
    }
}

static void skipping_and_counting_are_inverses_at_every_slot(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(bases); i++) {
        for (uint64_t slot = bases[i]; !is_nat_slot(slot); slot += 8) {
            check_from(slot, 1);
            check_from(slot, -1);
        }
    }
}

static void a_nat_slot_counts_as_the_register_after_it(void **state)
{
    (void)state;
    assert_int_equal(ia64_count_registers(0x11f8, 0x1200), 0);
    assert_int_equal(ia64_skip_registers(0x11f8, 0), 0x1200);
    assert_int_equal(ia64_skip_registers(0x11f8, -1), 0x11f0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(skipping_and_counting_are_inverses_at_every_slot),
        cmocka_unit_test(a_nat_slot_counts_as_the_register_after_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
