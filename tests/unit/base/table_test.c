#include "base/table.h"

#include "tests/support/unit.h"

#include <pthread.h>
#include <string.h>

enum { SLOTS = 4, KEYS = 7, WORDS = 40 };

/* Every word is the same, so a torn value shows. Its remainder by KEYS + 1 is its key. */
struct value {
    uint64_t words[WORDS];
};

static TABLE_OF(struct value, SLOTS) storage;

static struct table empty_table(void)
{
    memset(&storage, 0, sizeof storage);
    return TABLE_IN(storage);
}

static enum faultline_status set(uintptr_t key, uint64_t round)
{
    struct value value;
    for (size_t i = 0; i < WORDS; i++)
        value.words[i] = round * (KEYS + 1) + key;
    return table_set(TABLE_IN(storage), key, &value, sizeof value);
}

/* The round in which each key was last set, or 0. */
static void read_all(uint64_t rounds[KEYS + 1])
{
    struct value value;
    memset(rounds, 0, (KEYS + 1) * sizeof *rounds);
    for (size_t slot = 0; slot < SLOTS; slot++) {
        if (!table_read(TABLE_IN(storage), slot, &value))
            continue;
        assert_memory_equal(value.words, value.words + 1, (WORDS - 1) * sizeof *value.words);
        rounds[value.words[0] % (KEYS + 1)] = value.words[0] / (KEYS + 1);
    }
}

TEST(it_behaves_like_a_bounded_map)
{
    struct table table = empty_table();
    uint64_t model[KEYS + 1] = {0}, found[KEYS + 1];
    for (uint64_t round = 1, count = 0; round < 5000; round++) {
        uintptr_t key = 1 + random_below(KEYS);
        count -= model[key] != 0;
        if (random_below(3) == 0) {
            assert_int_equal(table_remove(table, key),
                             model[key] ? FAULTLINE_OK : FAULTLINE_ERROR_NOT_FOUND);
            model[key] = 0;
        } else {
            assert_int_equal(set(key, round), count < SLOTS ? FAULTLINE_OK : FAULTLINE_ERROR_LIMIT);
            model[key] = count < SLOTS ? round : 0;
        }
        count += model[key] != 0;
        read_all(found);
        assert_memory_equal(found, model, sizeof model);
    }
}

TEST(a_writer_that_stopped_halfway_spoils_nothing)
{
    struct table table = empty_table();
    uint64_t found[KEYS + 1];
    set(1, 10);
    ((struct table_slot *)table.slots)->version |= 1;
    memset(storage.slots[0].copies, 0xee, sizeof(struct value) / 2);
    read_all(found);
    assert_int_equal(found[1], 10);

    table_forget_writers(table);
    set(1, 11);
    read_all(found);
    assert_int_equal(found[1], 11);
}

static void *churn(void *is_done)
{
    for (uint64_t round = 1; !*(atomic_bool *)is_done; round++)
        if (round % 5)
            set(1 + round % 3, round);
        else
            table_remove(TABLE_IN(storage), 1 + round % 3);
    return NULL;
}

TEST(readers_see_whole_values_while_threads_write)
{
    atomic_bool is_done = false;
    pthread_t writers[2];
    uint64_t found[KEYS + 1];
    empty_table();
    set(KEYS, 1);
    for (size_t i = 0; i < COUNT(writers); i++)
        assert_int_equal(pthread_create(&writers[i], NULL, churn, &is_done), 0);
    for (unsigned seen = 0; seen < 20000; seen += found[1] != 0) {
        read_all(found);
        assert_int_equal(found[KEYS], 1);
    }
    is_done = true;
    for (size_t i = 0; i < COUNT(writers); i++)
        pthread_join(writers[i], NULL);
}

enum { LARGE_KEYS = 4096 };
static TABLE_OF(uintptr_t, (size_t)LARGE_KEYS *TABLE_SLOTS_PER_KEY) large;

static void expect_each_key_once(struct table table, uintptr_t first, uintptr_t stride)
{
    bool seen[LARGE_KEYS] = {0};
    size_t count = 0;
    uintptr_t key;
    for (size_t slot = 0; slot < table.capacity; slot++) {
        if (!table_read(table, slot, &key))
            continue;
        assert_in_range((key - first) / stride, 0, LARGE_KEYS - 1);
        assert_false(seen[(key - first) / stride]);
        seen[(key - first) / stride] = true;
        count++;
    }
    assert_int_equal(count, LARGE_KEYS);
}

TEST(a_large_table_takes_its_limit_of_keys_at_any_spacing_and_after_churn)
{
    for (uintptr_t stride = 1; stride < 200000; stride += stride % 2 ? stride : stride / 2 + 1) {
        atomic_int count = 0;
        memset(&large, 0, sizeof large);
        struct table table = LARGE_TABLE_IN(large, &count);
        uintptr_t oldest = 0x10000, key = oldest;
        for (size_t i = 0; i < 3 * (size_t)LARGE_KEYS; i++, key += stride) {
            if (i >= LARGE_KEYS) {
                assert_int_equal(table_set(table, key, &key, sizeof key), FAULTLINE_ERROR_LIMIT);
                assert_int_equal(table_set(table, oldest, &oldest, sizeof key), FAULTLINE_OK);
                assert_int_equal(table_remove(table, oldest), FAULTLINE_OK);
                assert_int_equal(table_remove(table, oldest), FAULTLINE_ERROR_NOT_FOUND);
                oldest += stride;
            }
            assert_int_equal(table_set(table, key, &key, sizeof key), FAULTLINE_OK);
        }
        expect_each_key_once(table, oldest, stride);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_behaves_like_a_bounded_map),
        cmocka_unit_test(a_writer_that_stopped_halfway_spoils_nothing),
        cmocka_unit_test(readers_see_whole_values_while_threads_write),
        cmocka_unit_test(a_large_table_takes_its_limit_of_keys_at_any_spacing_and_after_churn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
