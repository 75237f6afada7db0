#include "base/macros.h"
#include "base/text.h"
#include "report/load.h"
#include "report/minidump/read.h"
#include "report/minidump/write.h"
#include "report/summary.h"
#include "tests/support/describe.h"
#include "tests/support/sample.h"
#include "tests/support/unit.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct arena arena = {.supplier = &arena_heap};

static void check_same(const struct report *copy, const struct report *report)
{
    char *expected = describe_report(report), *found = describe_report(copy);
    assert_string_equal(found, expected);
    assert_int_equal(copy->damage.count, 0);
    free(expected);
    free(found);
}

static void check_round_trip(const struct report *report)
{
    struct report *copy = rewrite_report(report);
    check_same(copy, report);
    report_free(copy);
}

TEST(every_field_comes_back_for_every_cpu)
{
    struct report report;
    unsigned big_endian = 0;
    for (const struct cpu *const *cpu = cpu_list; *cpu; cpu++) {
        sample_fill(&report, &arena, *cpu);
        check_round_trip(&report);
        struct file_view file = sample_write(&report);
        assert_memory_equal(file.bytes, (*cpu)->big_endian ? "PMDM" : "MDMP", 4);
        big_endian += (*cpu)->big_endian;
        file_unmap(&file);
    }
    assert_true(big_endian > 0);
    sample_fill(&report, &arena, NULL);
    check_round_trip(&report);
}

TEST(each_kind_of_ending_comes_back)
{
    static const struct {
        enum report_kind kind;
        struct report_signal signal;
    } endings[] = {
        {REPORT_CRASH, {SIGABRT, SI_TKILL, .sender_pid = 7, .sender_uid = 1000}},
        {REPORT_CRASH, {SIGSYS, 1, 0x20100, .syscall = 59, .syscall_arch = 0xc000003e}},
        {REPORT_REQUESTED},
        {REPORT_HANG},
    };
    struct report report;
    for (size_t i = 0; i < 2 * COUNT(endings); i++) {
        sample_fill(&report, &arena, i % 2 ? &cpu_ppc64 : &cpu_x86_64);
        report.kind = endings[i / 2].kind;
        report.signal = endings[i / 2].signal;
        check_round_trip(&report);
    }
    report.kind = REPORT_NO_SHUTDOWN;
    report.thread_count = 0;
    report.crashed_thread = NULL;
    check_round_trip(&report);
}

TEST(related_stacks_come_back_in_either_byte_order)
{
    for (int round = 0; round < 100; round++) {
        struct report report;
        sample_fill(&report, &arena, round % 2 ? &cpu_ppc : &cpu_x86_64);
        for (enum related_role role = 0; role < RELATED_ROLE_COUNT; role++) {
            size_t count = random_below(3) ? random_below(RELATED_FRAME_LIMIT + 20) : 0;
            struct stack *stack = report_add_related(&report, role, 7 + role, count);
            assert_int_equal(stack ? stack->count : 0, MIN(count, RELATED_FRAME_LIMIT));
            for (uint32_t i = 0; stack && i < stack->count; i++) {
                stack->frames[i] = (struct frame){random_below(0x30000), .trust = TRUST_CFI};
                stack->stop_reason = count % 2 ? STOP_LIMIT : STOP_END_OF_STACK;
            }
        }
        check_round_trip(&report);
    }
}

/* Characters of each length, a surrogate, and pieces of them all. */
static const char *random_text(void)
{
    static const char alphabet[] = "a/é語🧵\xed\xb2\x80\xff\xf4\x8f\xbf\xbf";
    char *text = arena_allocate(&arena, 64, 1);
    for (size_t pieces = random_below(8); pieces > 0; pieces--)
        strncat(text, alphabet + random_below(sizeof alphabet), 1 + random_below(7));
    return text;
}

TEST(any_bytes_survive_utf_16)
{
    for (int round = 0; round < 300; round++) {
        struct report report;
        sample_fill(&report, &arena, round % 2 ? &cpu_ppc : &cpu_x86_64);
        char path[PATH_MAX];
        report.annotations.items[0].key = random_text();
        text_print(path, sizeof path, "/%s", random_text());
        report.modules[0].path = path;
        for (size_t i = 0; i < report.thread_count; i++)
            report.threads[i].name = random_text();
        check_round_trip(&report);
    }
}

TEST(a_dump_that_is_cut_off_anywhere_says_so)
{
    struct report report;
    sample_fill(&report, &arena, &cpu_ppc);
    struct file_view file = sample_write(&report);
    size_t damaged = 0;
    for (size_t size = 0; size < file.size; size++) {
        struct faultline_error error = {0};
        void *bytes = memcpy(malloc(MAX(size, 1)), file.bytes, size);
        struct report *part = report_load_bytes(bytes, size, "part", &error);
        if (!part)
            assert_int_equal(error.status, FAULTLINE_ERROR_FORMAT);
        else if (part->damage.count == 0)
            check_same(part, &report); /* only padding is missing */
        else
            damaged += strstr(part->damage.items[0], "cut off") != NULL;
        report_free(part);
        free(bytes);
    }
    assert_true(damaged > file.size / 3);
    file_unmap(&file);
}

static size_t allocations_left;

static void *acquire_but_one(size_t size)
{
    return allocations_left-- == 0 ? NULL : arena_heap.acquire(size);
}

TEST(each_allocation_of_the_reader_may_fail)
{
    const struct arena_supplier failing = {acquire_but_one, arena_heap.release, 0};
    struct report report, copy;
    sample_fill(&report, &arena, &cpu_x86_64);
    struct file_view file = sample_write(&report);
    for (size_t number = 0, done = 0; !done; number++) {
        struct arena scarce = {.supplier = &failing};
        struct faultline_error error = {0};
        allocations_left = number;
        report_init(&copy, &scarce);
        done = minidump_read(&copy, file.bytes, file.size, "dump", &error);
        if (done)
            check_same(&copy, &report);
        assert_int_equal(error.status, done ? FAULTLINE_OK : FAULTLINE_ERROR_MEMORY);
        assert_true(!done || number > 20);
        arena_release(&scarce);
    }
    file_unmap(&file);
}

TEST(a_full_disk_is_named)
{
    struct report report;
    struct faultline_error error;
    sample_fill(&report, &arena, &cpu_x86_64);
    assert_false(minidump_write(&report, open("/dev/full", O_WRONLY), &error));
    assert_string_equal(error.message, "cannot write the minidump: No space left on device");
}

TEST(what_a_later_release_wrote_is_refused_or_taken_strictly)
{
    struct report report;
    struct faultline_error error;
    sample_fill(&report, &arena, &cpu_x86_64);
    report.privacy = PRIVACY_STANDARD;
    struct file_view file = sample_write(&report);
    struct md_faultline_start *start = (void *)arena_copy(&arena, file.bytes, file.size);

    start->summary.consent[0] = start->summary.privacy[0] = 9;
    struct report *copy = report_load_bytes(start, file.size, "dump", NULL);
    assert_true(copy->consent == CONSENT_WITHDRAWN && copy->privacy == PRIVACY_FRAMES_ONLY);
    report_free(copy);

    start->summary.version[0] = 200;
    assert_null(report_load_bytes(start, file.size, "dump", &error));
    assert_non_null(strstr(error.message, "has format version 200"));
    file_unmap(&file);
}

TEST(the_repeat_key_ignores_where_modules_were_loaded)
{
    struct report report;
    struct report_summary first, second;
    sample_fill(&report, &arena, &cpu_x86_64);
    report.crashed_thread->stack.count = 1;
    report_summarize(&report, &first);
    assert_string_equal(first.top_module, "sample");
    assert_int_equal(first.top_offset, 0x100);

    report.modules[1].range.start += 0x80;
    report_summarize(&report, &second);
    assert_int_not_equal(first.repeat_key, second.repeat_key);
    report.crashed_thread->stack.frames[0].pc += 0x80;
    report_summarize(&report, &second);
    assert_int_equal(first.repeat_key, second.repeat_key);
}

TEST(erasing_changes_the_given_bytes_and_no_others)
{
    enum { SIZE = 100000 };
    static struct minidump_output output;
    static uint8_t expected[SIZE], found[SIZE];
    struct report report;
    sample_fill(&report, &arena, NULL);
    int fd = memfd_create("dump", MFD_CLOEXEC);
    for (size_t i = 0; i < SIZE; i++)
        expected[i] = (uint8_t)(1 + random_below(255));
    output_open(&output, &report, fd);
    uint32_t start = output_bytes(&output, expected, SIZE);
    assert_true(output_commit(&output, &report, NULL));
    for (unsigned i = 0; i < 300; i++) {
        size_t offset = random_below(SIZE), size = i == 0 ? 40000 : random_below(200);
        size = MIN(size, SIZE - offset);
        memset(expected + offset, 0, size);
        output_erase(&output, start + (uint32_t)offset, size);
    }
    output_end_erasing(&output);
    assert_true(output_commit(&output, &report, NULL));
    assert_int_equal(pread(fd, found, SIZE, start), SIZE);
    assert_memory_equal(found, expected, SIZE);
    assert_int_equal(lseek(fd, 0, SEEK_END), start + SIZE);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_comes_back_for_every_cpu),
        cmocka_unit_test(each_kind_of_ending_comes_back),
        cmocka_unit_test(related_stacks_come_back_in_either_byte_order),
        cmocka_unit_test(any_bytes_survive_utf_16),
        cmocka_unit_test(a_dump_that_is_cut_off_anywhere_says_so),
        cmocka_unit_test(each_allocation_of_the_reader_may_fail),
        cmocka_unit_test(a_full_disk_is_named),
        cmocka_unit_test(erasing_changes_the_given_bytes_and_no_others),
        cmocka_unit_test(what_a_later_release_wrote_is_refused_or_taken_strictly),
        cmocka_unit_test(the_repeat_key_ignores_where_modules_were_loaded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
