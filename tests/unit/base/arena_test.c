#include "base/arena.h"

#include "tests/support/unit.h"

#include <string.h>

static size_t blocks_left, bytes_out;

static void *acquire(size_t size)
{
    if (blocks_left == 0)
        return NULL;
    blocks_left--;
    bytes_out += size;
    return arena_heap.acquire(size);
}

static void release(void *block, size_t size)
{
    bytes_out -= size;
    arena_heap.release(block, size);
}

static struct arena arena_of(size_t blocks)
{
    static const struct arena_supplier rationed = {acquire, release, 1024};
    blocks_left = blocks;
    return (struct arena){.supplier = &rationed};
}

static void check_pieces(struct arena arena)
{
    uint8_t *pieces[250];
    size_t sizes[COUNT(pieces)];
    for (size_t i = 0; i < COUNT(pieces); i++) {
        sizes[i] = random_below((size_t)1 << random_below(14));
        pieces[i] = arena_allocate(&arena, sizes[i], 1);
        assert_int_equal((uintptr_t)pieces[i] % _Alignof(max_align_t), 0);
        for (size_t at = 0; at < sizes[i]; at++)
            pieces[i][at] += (uint8_t)(i + 1);
    }
    for (size_t i = 0; i < COUNT(pieces); i++)
        for (size_t at = 0; at < sizes[i]; at++)
            assert_int_equal(pieces[i][at], i + 1);
    arena_release(&arena);
}

TEST(pieces_are_zeroed_aligned_apart_and_all_released)
{
    check_pieces((struct arena){.supplier = &arena_pages});
    check_pieces(arena_of(SIZE_MAX));
    assert_int_equal(bytes_out, 0);
}

TEST(sizes_that_overflow_are_refused)
{
    struct arena arena = arena_of(SIZE_MAX);
    assert_null(arena_allocate(&arena, SIZE_MAX / 2 + 2, 2));
    assert_null(arena_allocate(&arena, 1, SIZE_MAX - 3));
    assert_true(arena.exhausted);
    assert_int_equal(bytes_out, 0);
}

TEST(an_array_keeps_its_elements_whichever_block_is_refused)
{
    for (size_t blocks = 0; blocks < 8; blocks++) {
        struct arena arena = arena_of(blocks);
        size_t *array = NULL, count = 0;
        for (size_t *slot; (slot = ARENA_APPEND(&arena, array, count)) != NULL;)
            *slot += count;
        assert_true(arena.exhausted && count >= blocks);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(array[i], i + 1);
        arena_release(&arena);
        assert_int_equal(bytes_out, 0);
    }
}

TEST(lent_memory_needs_no_supplier)
{
    static _Alignas(16) char memory[8192];
    struct arena arena = arena_of(0);
    arena_lend(&arena, memory, sizeof memory);
    assert_ptr_equal(arena_allocate(&arena, sizeof memory - 16, 1), memory);
    assert_string_equal(arena_copy(&arena, "copied", 4), "copi");
    assert_null(arena_allocate(&arena, 1, 1));
    arena_release(&arena);
    assert_int_equal(bytes_out, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_are_zeroed_aligned_apart_and_all_released),
        cmocka_unit_test(sizes_that_overflow_are_refused),
        cmocka_unit_test(an_array_keeps_its_elements_whichever_block_is_refused),
        cmocka_unit_test(lent_memory_needs_no_supplier),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
