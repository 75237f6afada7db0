/* The input is a program, stopped at several places, whose variables and code are then read. */
#include "analysis/variables/inspect.h"
#include "analysis/variables/process.h"
#include "base/file.h"
#include "base/macros.h"
#include "cli/doctor/binary.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STACK = 0x7000, STACK_SIZE = 4096, BASE = 0x400000, STOP_COUNT_IN_CODE = 12 };

static void inspect_at(const struct report *report, struct symbols *symbols, uint64_t pc)
{
    struct frame frame = {pc, STACK + 256, TRUST_CONTEXT, FRAME_EXACT_PC};
    struct report_thread thread = {0};
    for (unsigned i = 0; i < report->cpu->register_count; i++)
        registers_set(&thread.registers, i, frame.sp);
    registers_set(&thread.registers, report->cpu->pc, pc);
    struct frame frames[] = {frame, {pc + 5, frame.sp + 8, TRUST_CFI}};
    struct inspection inspection;
    thread.stack = (struct stack){frames, COUNT(frames)};
    struct inspector *inspector = inspector_open(report, symbols);
    if (inspector)
        inspect_thread(&inspection, inspector, &thread);
    inspector_close(inspector);
}

static void inspect_program(struct symbols *symbols, const uint8_t *data, size_t size)
{
    struct arena arena = {.supplier = &arena_heap};
    struct report_module module = {{BASE, BASE + MIB}, "program", {1, 2, 3, 4}, 4};
    struct report_memory stack = {{STACK, STACK + MIN(size, STACK_SIZE)}, data};
    struct report report = {
        &arena,           .cpu = &cpu_x86_64, .modules = &module, .module_count = 1,
        .memory = &stack, .memory_count = 1};
    struct symbols_module *files = process_files(&(struct process){&report, symbols}, &module);
    if (files && symbols_binary(files)) {
        struct binary binary;
        binary_examine(&binary, files);
        for (size_t i = 0; i < STOP_COUNT_IN_CODE; i++)
            inspect_at(&report, symbols,
                       BASE + binary.samples[i * COUNT(binary.samples) / STOP_COUNT_IN_CODE]);
    }
    arena_release(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("program", MFD_CLOEXEC);
    struct symbols_search search = {.descriptors = &fd, .descriptor_count = 1};
    if (fd < 0 || !file_write_all(fd, data, size))
        abort();
    struct symbols *symbols = symbols_open(&search, NULL);
    if (symbols)
        inspect_program(symbols, data, size);
    symbols_close(symbols);
    close(fd);
    return 0;
}
