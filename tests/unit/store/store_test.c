#include "store/store.h"

#include "base/sort.h"
#include "store/quota.h"
#include "tests/support/folder.h"
#include "tests/support/sample.h"
#include "tests/support/unit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>
#include <utime.h>

static struct arena arena = {.supplier = &arena_heap};

static void make_files(const char *const *names)
{
    folder_empty();
    for (; *names; names++)
        folder_write(*names, "", 0);
}
#define MAKE_FILES(...) make_files((const char *[]){__VA_ARGS__, NULL})

static bool exists(const char *name)
{
    return access(folder_path(name), F_OK) == 0;
}

static int by_id(const void *a, const void *b)
{
    return strcmp(((const struct store_entry *)a)->id, ((const struct store_entry *)b)->id);
}

/* The ids in order, each with its state unless that is "pending". */
static const char *listed(void)
{
    static char bytes[256];
    struct text text = TEXT_IN(bytes);
    struct store_scan scan;
    assert_true(store_scan(folder_root(), &scan, NULL));
    sort_in_place(scan.entries, scan.count, sizeof *scan.entries, by_id);
    for (size_t i = 0; i < scan.count; i++) {
        text_format(&text, "%s%s", i ? " " : "", scan.entries[i].id);
        if (scan.entries[i].state != STORE_PENDING)
            text_format(&text, ":%s", store_state_name(scan.entries[i].state));
    }
    store_scan_release(&scan);
    return bytes;
}

/* The id that is found, or else the message. */
static const char *found(const char *wanted)
{
    static struct faultline_error error;
    struct store_scan scan;
    assert_true(store_scan(folder_root(), &scan, NULL));
    const struct store_entry *entry = store_find(&scan, wanted, &error);
    if (entry)
        text_print(error.message, sizeof error.message, "%s", entry->id);
    store_scan_release(&scan);
    return error.message;
}

/* Stores a report as the file "ID.dmp". Those of one `place` are repeats. Returns its size. */
static size_t add(char id, enum report_kind kind, unsigned place, struct quota quota)
{
    static uint64_t time;
    struct report report;
    char name[8];
    sample_fill(&report, &arena, &cpu_x86_64);
    report.kind = kind;
    report.time = ++time;
    report.crashed_thread->stack.frames[0].pc += place;
    struct file_view file = sample_write(&report);
    size_t size = file.size;
    text_print(name, sizeof name, "%c.dmp", id);
    folder_write(name, file.bytes, size);
    file_unmap(&file);
    text_print(report.id, sizeof report.id, "%c", id);
    quota_add(STORE_FOLDER_BY_PATH(folder_root()), quota, &report, size);
    return size;
}

static const struct quota plenty = {100, MIB};

TEST(states_follow_from_the_names_of_companions)
{
    MAKE_FILES("p/a.dmp", "p/a.retry", "p/b.dmp", "p/b.sent", "p/b.rejected", "p/q/c.dmp",
               "p/q/c.rejected", "d.dmp", "p/d.sent", "p/e.run.dmp", "p/1-f.part", "p/.dmp");
    assert_int_equal(symlink("..", folder_path("p/loop")), 0);
    assert_string_equal(listed(), "a b:sent c:rejected d");
    assert_true(store_remove(folder_path("p/b.dmp"), NULL));
    assert_false(exists("p/b.sent") || exists("p/b.rejected"));
}

TEST(only_our_own_old_partial_files_are_swept)
{
    MAKE_FILES("1-a.part", "2-b.part", "film.part");
    assert_int_equal(utime(folder_path("1-a.part"), &(struct utimbuf){1, 1}), 0);
    assert_int_equal(utime(folder_path("film.part"), &(struct utimbuf){1, 1}), 0);
    assert_string_equal(listed(), "");
    assert_true(!exists("1-a.part") && exists("2-b.part") && exists("film.part"));
}

TEST(ids_are_found_as_people_type_them)
{
    MAKE_FILES("ab.dmp", "ab12.dmp", "ab34ef.dmp", "0F-1E.dmp");
    assert_string_equal(found("ab"), "ab");
    assert_string_equal(found(" AB-34\r\n"), "ab34ef");
    assert_string_equal(found("0f1e"), "0F-1E");
    assert_string_equal(found("a"), "3 reports begin with 'a'; give more of the id");
    assert_string_equal(found("ab123"), "no report or file is named 'ab123'");
    assert_string_equal(found(""), "no report or file is named ''");
}

TEST(the_latest_is_by_the_reports_time_and_not_the_files)
{
    folder_empty();
    assert_string_equal(found("latest"), "there are no reports in the store");
    add('b', REPORT_CRASH, 0, plenty);
    add('a', REPORT_CRASH, 0, plenty);
    assert_int_equal(utime(folder_path("a.dmp"), &(struct utimbuf){0, 0}), 0);
    assert_string_equal(found("Latest"), "a");
}

TEST(sent_reports_go_then_repeats_then_other_kinds_then_the_oldest)
{
    static const char *const stages[] = {"a b c d f", "a b d f g", "a d f g h", "d f g h i"};
    folder_empty();
    add('a', REPORT_CRASH, 1, plenty);
    add('b', REPORT_HANG, 2, plenty);
    add('c', REPORT_CRASH, 3, plenty);
    add('d', REPORT_CRASH, 3, plenty);
    add('e', REPORT_CRASH, 4, plenty);
    folder_write("e.sent", "", 0);
    for (unsigned i = 0; i < COUNT(stages); i++) {
        add((char)('f' + i), REPORT_CRASH, 10 + i, (struct quota){5, MIB});
        assert_string_equal(listed(), stages[i]);
        assert_int_equal(quota_dropped(folder_root()), i + 1);
    }
}

TEST(a_process_that_prunes_late_spares_a_newer_copy_of_its_crash)
{
    folder_empty();
    add('a', REPORT_CRASH, 1, plenty);
    add('b', REPORT_CRASH, 2, plenty);
    add('c', REPORT_CRASH, 2, plenty);
    add('d', REPORT_CRASH, 2, plenty);
    const struct report late = {.arena = &arena, .id = "b"};
    quota_add(STORE_FOLDER_BY_PATH(folder_root()), (struct quota){3, MIB}, &late, 0);
    assert_string_equal(listed(), "a b d");
    quota_add(STORE_FOLDER_BY_PATH(folder_root()), (struct quota){2, MIB}, &late, 0);
    assert_string_equal(listed(), "a d");
}

TEST(a_report_that_has_vanished_takes_no_room)
{
    folder_empty();
    add('a', REPORT_CRASH, 1, plenty);
    assert_int_equal(symlink("gone", folder_path("x.dmp")), 0);
    add('b', REPORT_CRASH, 1, plenty);
    quota_add(STORE_FOLDER_BY_PATH(folder_root()), (struct quota){2, MIB},
              &(struct report){.arena = &arena, .id = "b"}, 0);
    assert_true(exists("a.dmp") && exists("b.dmp"));
}

TEST(a_report_that_is_still_being_walked_is_no_repeat)
{
    folder_empty();
    struct report report;
    sample_fill(&report, &arena, &cpu_x86_64);
    report.crashed_thread->stack = (struct stack){0};
    struct file_view file = sample_write(&report);
    folder_write("x.dmp", file.bytes, file.size);
    folder_write("y.dmp", file.bytes, file.size);
    file_unmap(&file);
    int fd = open(folder_path("x.dmp"), O_RDONLY | O_CLOEXEC);
    assert_int_equal(flock(fd, LOCK_EX), 0);
    add('a', REPORT_CRASH, 1, (struct quota){2, MIB});
    assert_string_equal(listed(), "a x y");
    close(fd);
}

TEST(bytes_count_too_but_the_new_report_stays)
{
    folder_empty();
    size_t size = add('a', REPORT_CRASH, 1, plenty);
    add('b', REPORT_CRASH, 2, (struct quota){100, 2 * size});
    assert_string_equal(listed(), "a b");
    add('c', REPORT_CRASH, 3, (struct quota){100, 1});
    assert_string_equal(listed(), "c");
}

TEST(a_wrong_ledger_costs_no_report)
{
    static const char *const ledgers[] = {
        "", "nonsense", "00000000000000ff 00000000ffffffff 0000000000000000 0000000000000000\n"};
    for (size_t i = 0; i < COUNT(ledgers); i++) {
        folder_empty();
        add('a', REPORT_CRASH, 1, plenty);
        folder_write("ledger", ledgers[i], strlen(ledgers[i]));
        add('b', REPORT_CRASH, 2, (struct quota){2, MIB});
        assert_string_equal(listed(), "a b");
        add('c', REPORT_CRASH, 3, (struct quota){2, MIB});
        assert_string_equal(listed(), "b c");
    }
}

TEST(only_a_crash_leaves_its_mark_and_only_once)
{
    folder_empty();
    add('a', REPORT_REQUESTED, 1, plenty);
    assert_false(quota_take_crash_mark(folder_root()));
    add('b', REPORT_CRASH, 1, plenty);
    assert_true(quota_take_crash_mark(folder_root()));
    assert_false(quota_take_crash_mark(folder_root()));
}

TEST(products_get_distinct_folders_inside_the_store)
{
    static const char *const products[] = {"app", "a_b", "a/b",    "a b",
                                           "..",  "",    "журнал", "журнал2"};
    char names[COUNT(products)][STORE_PROGRAM_SIZE];
    for (size_t i = 0; i < COUNT(products); i++) {
        store_program_name(names[i], products[i], NULL);
        assert_true(!strchr(names[i], '/') && names[i][strspn(names[i], ".")]);
        for (size_t earlier = 0; earlier < i; earlier++)
            assert_string_not_equal(names[i], names[earlier]);
    }
    assert_string_equal(names[0], "app");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(states_follow_from_the_names_of_companions),
        cmocka_unit_test(only_our_own_old_partial_files_are_swept),
        cmocka_unit_test(ids_are_found_as_people_type_them),
        cmocka_unit_test(the_latest_is_by_the_reports_time_and_not_the_files),
        cmocka_unit_test(sent_reports_go_then_repeats_then_other_kinds_then_the_oldest),
        cmocka_unit_test(a_process_that_prunes_late_spares_a_newer_copy_of_its_crash),
        cmocka_unit_test(a_report_that_has_vanished_takes_no_room),
        cmocka_unit_test(a_report_that_is_still_being_walked_is_no_repeat),
        cmocka_unit_test(bytes_count_too_but_the_new_report_stays),
        cmocka_unit_test(a_wrong_ledger_costs_no_report),
        cmocka_unit_test(only_a_crash_leaves_its_mark_and_only_once),
        cmocka_unit_test(products_get_distinct_folders_inside_the_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
