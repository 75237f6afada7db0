/* The memory map, and what a report finds at an address. */
#include "report/maps.h"
#include "tests/support/unit.h"

#include <string.h>

static struct arena arena = {.supplier = &arena_heap};

static void check_mapping(const struct report_mapping *mapping, const char *expected)
{
    char bytes[128];
    maps_format_line((struct text[]){TEXT_IN(bytes)}, mapping);
    assert_string_equal(bytes, expected);
}

TEST(the_kernels_lines_are_read_and_others_counted)
{
    char text[] = "00400000-00401000 r-xp 0000a000 103:02 131   /opt/my app (deleted)\n"
                  "nonsense\n"
                  "\n"
                  "500000-501000 rw\n"
                  "10000000000000000-1 r--p 0 0:0 0\n"
                  "600000-601000 rw-s 00000000 00:00 0 \n"
                  "ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0    [vsyscall]\n"
                  "700000-701000 r--p 00000000 00:00 0 /cut/o";
    struct report report = {&arena};
    assert_int_equal(maps_parse(&report, text, strlen(text)), 4);
    assert_int_equal(report.mapping_count, 3);
    assert_string_equal(report.mappings[0].path, "/opt/my app");
    assert_int_equal(report.mappings[0].permissions, MAPPING_READ | MAPPING_EXECUTE);
    check_mapping(&report.mappings[0],
                  "400000-401000 r-xp 0000a000 00:00 0 /opt/my app (deleted)\n");
    check_mapping(&report.mappings[1], "600000-601000 rw-s 00000000 00:00 0 \n");
    assert_int_equal(report.mappings[2].range.end, 0xffffffffff601000);
}

TEST(a_path_cannot_add_a_line)
{
    check_mapping(&(struct report_mapping){{1, 2}, 0, "/a\n3-4 rwxp 0 0:0 0"},
                  "1-2 ---p 00000000 00:00 0 /a\n");
}

enum { SPACE = 64, PIECES = 8 };

static struct range random_range(void)
{
    return (struct range){random_below(SPACE), random_below(SPACE)};
}

TEST(sorting_loses_no_byte_of_overlapping_memory)
{
    uint8_t space[SPACE], bytes[4];
    for (size_t i = 0; i < SPACE; i++)
        space[i] = (uint8_t)i;
    for (int round = 0; round < 500; round++) {
        struct report_memory memory[PIECES];
        struct report report = {.memory = memory, .memory_count = random_below(PIECES)};
        uint64_t captured = 0;
        for (size_t i = 0; i < report.memory_count; i++) {
            memory[i].range = random_range();
            memory[i].bytes = space + memory[i].range.start;
            for (uint64_t at = memory[i].range.start; at < memory[i].range.end; at++)
                captured |= UINT64_C(1) << at;
        }
        report_sort(&report);
        for (size_t at = 0; at < SPACE; at++) {
            bool read = report_read_memory(&report, at, bytes, sizeof bytes);
            assert_int_equal(read, (captured >> at & 15) == 15);
            assert_true(!read || memcmp(bytes, space + at, sizeof bytes) == 0);
        }
    }
}

TEST(overlapping_modules_are_parted_and_keep_their_starts)
{
    struct report_module modules[] = {
        {{30, 40}, "last"}, {{10, 35}, "first"}, {{50, 50}, "empty"}, {{70, 60}, "backward"}};
    struct report report = {.modules = modules, .module_count = COUNT(modules)};
    report_sort(&report);
    assert_int_equal(report.module_count, 2);
    assert_string_equal(report_find_module(&report, 29)->path, "first");
    assert_string_equal(report_find_module(&report, 30)->path, "last");
    assert_null(report_find_module(&report, 40));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernels_lines_are_read_and_others_counted),
        cmocka_unit_test(a_path_cannot_add_a_line),
        cmocka_unit_test(sorting_loses_no_byte_of_overlapping_memory),
        cmocka_unit_test(overlapping_modules_are_parted_and_keep_their_starts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
