#include "tests/support/sample.h"

#include "base/clock.h"
#include "base/macros.h"
#include "report/destination.h"
#include "report/minidump/write.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define TIME (1700000000 * SECOND + 123456789)
#define COPY(array) ((void *)arena_copy(report->arena, array, sizeof(array)))

static void fill_process(struct report *report)
{
    strcpy(report->id, "0123456789abcdef0123456789abcdef");
    report->time = TIME;
    report->pid = 100;
    report->product = "sample";
    report->version = "1.2.3";
    report->destination = "https://crashes.example";
    report->destination_hash = report_destination_hash("https://crashes.example/submit");
    report->consent = CONSENT_GIVEN;
    report->privacy = PRIVACY_FRAMES_ONLY;
    report->cpu_name = report->cpu ? report->cpu->name : "vax";
    report->cpu_count = 4;
    report->cpu_model = "Sample CPU";
    report->kernel = "Linux 6.0.0";
    report->distribution = "Sample Linux 1";
    report->descriptor_count = 5;
    report->signal = (struct report_signal){SIGSEGV, SEGV_MAPERR, 8, ACCESS_WRITE};
    report->reason = "a reason";
    report->abort_message = "a last word";
    report->exception_type = "St13runtime_error";
    report->exception_what = "no such page";
}

static void fill_registers(const struct cpu *cpu, struct report_thread *threads)
{
    for (unsigned i = 0; i < cpu->register_count; i++)
        if (cpu->registers[i].minidump_size > 0)
            registers_set(&threads[1].registers, i, 0x100 + i);
    for (unsigned i = 0; i < 2; i++) {
        registers_set(&threads[i].registers, cpu->pc, threads[i].stack.frames[0].pc);
        registers_set(&threads[i].registers, cpu->sp, threads[i].stack.frames[0].sp);
    }
}

static void fill_threads(struct report *report)
{
    const struct frame waiting[] = {{0x10110, 0x80000, TRUST_CONTEXT, FRAME_EXACT_PC},
                                    {0x11020, 0x80010, TRUST_CFI}};
    const struct frame crashing[] = {
        {0x20100, 0x90000, TRUST_CONTEXT, FRAME_EXACT_PC},
        {0x10200, 0x90010, TRUST_CFI, FRAME_TRAMPOLINE},
        {0x20210, 0, TRUST_RETURN_STACK},
        {0x30010, 0x90020, TRUST_FRAME_POINTER},
        {0x20310, 0x90028, TRUST_REGISTER_STACK},
        {0x20410, 0x90030, TRUST_TROLL_VALID},
        {0x20510, 0x90038, TRUST_TROLL_LIKELY},
    };
    struct report_thread threads[] = {
        {100, "main", .stack_memory = {0x80000, 0x80020},
         .stack = {COPY(waiting), COUNT(waiting), .stop_reason = STOP_END_OF_STACK}},
        {101, "wörker 🧵", .stack_memory = {0x90000, 0x90040},
         .stack = {COPY(crashing), COUNT(crashing), 30, 5, STOP_LOST, {true, 1, 0x20210, 0x4141}}},
        {102, "blocked", .stack.stop_reason = STOP_NO_REGISTERS},
    };
    if (report->cpu)
        fill_registers(report->cpu, threads);
    report->threads = COPY(threads);
    report->thread_count = COUNT(threads);
    report->crashed_thread = &report->threads[1];
}

static void fill_addresses(struct report *report)
{
    static const uint8_t stack[64] = "what the stack held";
    const struct report_module modules[] = {
        {{0x10000, 0x12000}, "/opt/sample/libold.so", {9, 8, 7}, 3, .deleted = true},
        {{0x20000, 0x21000}, "/opt/sample/sample", "twenty bytes of hash", 20, true},
    };
    const struct report_mapping mappings[] = {
        {modules[0].range, 0, modules[0].path, MAPPING_READ | MAPPING_EXECUTE, true},
        {modules[1].range, 0, modules[1].path, MAPPING_READ | MAPPING_EXECUTE},
        {{0x30000, 0x31000}, 0x2000, "", MAPPING_EXECUTE | MAPPING_SHARED},
        {{0x80000, 0xa0000}, 0, "[stack]", MAPPING_READ | MAPPING_WRITE},
    };
    const struct report_memory memory[] = {{{0x80000, 0x80020}, stack},
                                           {{0x90000, 0x90040}, stack}};
    const struct report_code_name names[] = {{{0x10100, 0x10180}, "wait_for_work"},
                                             {{0x30000, 0x30100}, "script", true}};
    report->modules = COPY(modules);
    report->module_count = COUNT(modules);
    report->mappings = COPY(mappings);
    report->mapping_count = COUNT(mappings);
    report->memory = COPY(memory);
    report->memory_count = COUNT(memory);
    report->code_names = COPY(names);
    report->code_name_count = COUNT(names);
}

static void fill_context(struct report *report)
{
    static const char arguments[] = "sample\0\0--page=7";
    const struct report_breadcrumb crumbs[] = {{TIME - SECOND, "file", "opened"}, {TIME, "", ""}};
    const struct report_attachment files[] = {{"log.txt", (const uint8_t *)"one\ntwo\n", 8},
                                              {"state", (const uint8_t *)"\1\0\2", 3, 0x40000}};
    report->breadcrumbs = COPY(crumbs);
    report->breadcrumb_count = COUNT(crumbs);
    report->attachments = COPY(files);
    report->attachment_count = COUNT(files);
    report_add_pair(report, &report->limits, "stack", "8388608");
    report_add_pair(report, &report->annotations, "document", "résumé.txt");
    report_add_pair(report, &report->annotations, "mode", "");
    report_add_pair(report, &report->environment, "OPTIONS", "a=b");
    report_set_command_line(report, arguments, sizeof arguments);
    report_note(report, &report->omissions, "One attachment was too large.");
}

void sample_fill(struct report *report, struct arena *arena, const struct cpu *cpu)
{
    report_init(report, arena);
    report->cpu = cpu;
    fill_process(report);
    fill_threads(report);
    fill_addresses(report);
    fill_context(report);
}

struct file_view sample_write(const struct report *report)
{
    struct file_view file;
    int fd = memfd_create("dump", MFD_CLOEXEC);
    if (!minidump_write(report, fd, NULL) || !file_map_descriptor(fd, "dump", &file, NULL))
        abort();
    close(fd);
    return file;
}
