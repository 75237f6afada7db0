#include "base/memory.h"

#include "tests/support/unit.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The address at which a page of 'x' ends, and one with the given protection begins. */
static uint64_t make_edge(int protection)
{
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(pages, 'x', page);
    assert_int_equal(mprotect(pages + page, page, protection), 0);
    return (uintptr_t)pages + page;
}

TEST(reads_stop_at_a_closed_page)
{
    uint64_t edge = make_edge(PROT_NONE);
    for (int others_run = 0; others_run < 2; others_run++) {
        struct memory_probe probe = {.others_run = others_run};
        for (size_t room = 0; room < 20; room++) {
            char bytes[32] = "";
            assert_int_equal(memory_readable_size(&probe, edge - room, 100), room);
            assert_true(memory_read(&probe, edge - room, bytes, room));
            assert_int_equal(strspn(bytes, "x"), room);
            assert_false(memory_read(&probe, edge - room, bytes, room + 1));
            assert_int_equal(memory_read_string(&probe, edge - room, bytes, 10), room > 0);
            assert_int_equal(strlen(bytes), MIN(room, 9));
        }
    }
}

TEST(any_pattern_of_closed_pages_is_measured_exactly)
{
    enum { PAGES = 5 };
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, PAGES * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (unsigned open = 0; open < 1U << PAGES; open++) {
        for (unsigned i = 0; i < PAGES; i++)
            assert_int_equal(mprotect(pages + i * page, page, open >> i & 1 ? PROT_READ : 0), 0);
        struct memory_probe probe = {0};
        for (unsigned first = 0; first < PAGES; first++) {
            size_t run = (size_t)__builtin_ctz(~(open >> first));
            assert_int_equal(memory_readable_size(&probe, (uintptr_t)pages + first * page + 1,
                                                  (PAGES - first) * page - 1),
                             run > 0 ? run * page - 1 : 0);
        }
    }
}

TEST(wild_addresses_are_refused)
{
    static const uint64_t wild[] = {0, 8, UINT64_C(1) << 63, UINT64_MAX - 3};
    for (size_t i = 0; i < 2 * COUNT(wild); i++) {
        char bytes[8];
        struct memory_probe probe = {.others_run = i % 2};
        assert_false(memory_read(&probe, wild[i / 2], bytes, sizeof bytes));
        assert_false(memory_is_writable(wild[i / 2]));
    }
}

TEST(a_page_past_the_end_of_its_file_is_refused)
{
    int fd = memfd_create("empty", MFD_CLOEXEC);
    void *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
    assert_ptr_not_equal(page, MAP_FAILED);
    assert_false(memory_read(&(struct memory_probe){0}, (uintptr_t)page, &(char){0}, 1));
}

TEST(while_others_run_a_page_is_not_trusted_twice)
{
    uint64_t edge = make_edge(PROT_READ);
    struct memory_probe probe = {.others_run = true};
    assert_true(memory_read(&probe, edge, &(char){0}, 1));
    assert_int_equal(mprotect((void *)(uintptr_t)edge, 1, PROT_NONE), 0);
    assert_false(memory_read(&probe, edge, &(char){0}, 1));
}

TEST(asking_about_writing_changes_nothing)
{
    uint64_t edge = make_edge(PROT_READ);
    assert_true(memory_is_writable(edge - 1));
    assert_false(memory_is_writable(edge));
    assert_memory_equal((void *)(uintptr_t)(edge - 4), "xxxx", 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_stop_at_a_closed_page),
        cmocka_unit_test(any_pattern_of_closed_pages_is_measured_exactly),
        cmocka_unit_test(wild_addresses_are_refused),
        cmocka_unit_test(a_page_past_the_end_of_its_file_is_refused),
        cmocka_unit_test(while_others_run_a_page_is_not_trusted_twice),
        cmocka_unit_test(asking_about_writing_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
