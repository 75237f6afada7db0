#include "analysis/recursion.h"

#include "base/macros.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static struct analysis_frame frames[64];
static char names[COUNT(frames)][2];

/* A letter for each frame, from the innermost. */
static struct analysis_thread stack_of(const char *letters)
{
    size_t count = strlen(letters);
    for (size_t i = 0; i < count; i++) {
        names[i][0] = letters[i];
        frames[i] = (struct analysis_frame){.function = names[i], .identity = (uint64_t)letters[i]};
    }
    return (struct analysis_thread){.frames = frames, .frame_count = count};
}

static void expect_run(const char *letters, size_t period, size_t repeats)
{
    struct recursion_run run = recursion_find_run(frames, stack_of(letters).frame_count);
    assert_int_equal(run.period, period);
    assert_int_equal(run.repeats, repeats);
}

static void expect_cycle(const char *letters, const char *expected)
{
    struct analysis_thread thread = stack_of(letters);
    struct recursion_cycle cycle = recursion_find_cycle(&thread);
    char found[RECURSION_CYCLE_LIMIT + 1] = "";
    for (size_t i = 0; i < cycle.count; i++)
        found[i] = cycle.frames[i]->function[0];
    assert_string_equal(found, expected);
}

static void runs_take_the_shortest_period_that_hides_most(void **state)
{
    (void)state;
    expect_run("aaaaaaaam", 1, 7);
    expect_run("abcabcabcabm", 3, 2);
    expect_run("aabaabaabaab", 3, 3);
}

static void short_repeats_are_left_alone(void **state)
{
    (void)state;
    expect_run("", 0, 0);
    expect_run("aaam", 0, 0);
    expect_run("abcdabcdm", 0, 0);
    expect_run("xaaaaaaaa", 0, 0);
}

static void a_cycle_is_the_same_from_any_point(void **state)
{
    (void)state;
    expect_cycle("cbacbacbacbacbam", "abc");
    expect_cycle("xbacbacbacbacbac", "abc");
    expect_cycle("abbabaaabbam", "ab");
    expect_cycle("abcdefm", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_take_the_shortest_period_that_hides_most),
        cmocka_unit_test(short_repeats_are_left_alone),
        cmocka_unit_test(a_cycle_is_the_same_from_any_point),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
