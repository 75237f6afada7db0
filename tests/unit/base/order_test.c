/* Sorting, and searching sorted ranges. */
#include "base/range.h"
#include "base/sort.h"
#include "tests/support/unit.h"

#include <string.h>

static size_t element_size;

static int by_bytes(const void *a, const void *b)
{
    return memcmp(a, b, element_size);
}

TEST(elements_of_any_size_sort_as_with_qsort)
{
    for (int round = 0; round < 300; round++) {
        uint8_t found[40 * 150] = {0}, expected[sizeof found];
        size_t count = random_below(41);
        element_size = 1 + random_below(150);
        for (size_t i = 0; i < count * element_size; i++)
            found[i] = (uint8_t)random_below(3);
        memcpy(expected, found, sizeof found);
        qsort(expected, count, element_size, by_bytes);
        sort_in_place(found, count, element_size, by_bytes);
        assert_memory_equal(found, expected, sizeof found);
    }
}

static void check_address(const struct range *ranges, size_t count, uint64_t address)
{
    size_t index = 0;
    while (index < count && ranges[index].end <= address)
        index++;
    assert_int_equal(range_search(ranges, count, sizeof *ranges, address), index);
    assert_ptr_equal(range_find(ranges, count, sizeof *ranges, address),
                     index < count && ranges[index].start <= address ? &ranges[index] : NULL);
}

TEST(a_search_finds_what_a_scan_finds)
{
    for (int round = 0; round < 300; round++) {
        struct range ranges[20];
        size_t count = random_below(COUNT(ranges) + 1);
        uint64_t base = round % 2 ? 0 : UINT64_MAX - 100, end = base;
        for (size_t i = 0; i < count; i++) {
            ranges[i].start = end + random_below(3);
            ranges[i].end = end = ranges[i].start + 1 + random_below(3);
        }
        for (uint64_t offset = 0; offset <= 100; offset++)
            check_address(ranges, count, base + offset);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(elements_of_any_size_sort_as_with_qsort),
        cmocka_unit_test(a_search_finds_what_a_scan_finds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
