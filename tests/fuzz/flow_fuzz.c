/* The input is a program and also its stack. The calls after its entry point are taken to be fatal,
 * one by one, and the ways to each are followed and replayed. */
#include "tests/fuzz/fuzz.h"

#include "analysis/grouping/arguments.h"
#include "analysis/grouping/replay.h"
#include "analysis/walk/stored_process.h"
#include "base/file.h"
#include "base/macros.h"
#include "unwinder/methods/code.h"

#include <gelf.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STACK = 0x7000, BASE = 0x400000, INSTRUCTION_LIMIT = 256, CALL_LIMIT = 6 };

static void examine_call(const struct flow_code *code, const struct report *report, uint64_t entry,
                         uint64_t return_address)
{
    struct frame frame = {return_address, STACK + 256, TRUST_CFI};
    struct effect callee;
    if (flow_find_named_call(code, return_address, &callee)) {
        flow_runs_into_call(code, entry, &callee);
        flow_follow(code, (uint64_t)callee.offset, 0);
    }
    flow_ends_at(code, return_address);
    struct flow_summary flow = flow_follow(code, entry, return_address - 1);
    struct replay_frame state = replay_find_frame(code, report, &frame);
    state.registers = report->crashed_thread->registers;
    replay_find_callee(&state, &flow.approach);
    for (size_t i = 0; i < flow.decision_count; i++)
        replay_judge(&state, &flow.decisions[i]);
    size_t count = flow.decision_count;
    arguments_narrow_decisions(code, report, &frame, &flow);
    if (flow.decision_count > count || (count > 0 && flow.decision_count == 0))
        abort();
}

static void examine_calls(const struct flow_code *code, const struct report *report, uint64_t entry)
{
    struct code_window window = {0};
    struct instruction next;
    uint64_t address = entry;
    for (size_t i = 0, calls = 0; i < INSTRUCTION_LIMIT && calls < CALL_LIMIT &&
                                  code_decode(code->target, &window, address, &next);
         i++) {
        address += next.size;
        if (next.flow == FLOW_CALL) {
            examine_call(code, report, entry, address);
            calls++;
        }
    }
}

static void examine_program(struct symbols *symbols, const uint8_t *bytes, size_t size)
{
    struct arena arena = {.supplier = &arena_heap};
    struct frame innermost = {BASE, STACK, TRUST_CONTEXT, FRAME_EXACT_PC};
    struct report_thread thread = {.stack = {&innermost, 1}};
    struct report_module module = {{BASE, BASE + MIB}, "/program", {1, 2, 3, 4}, 4};
    struct report_memory stack = {{STACK, STACK + size}, bytes};
    struct report report = {&arena,
                            .cpu = &cpu_x86_64,
                            .crashed_thread = &thread,
                            .modules = &module,
                            .module_count = 1,
                            .memory = &stack,
                            .memory_count = 1};
    for (unsigned i = 0; i < report.cpu->register_count; i++)
        registers_set(&thread.registers, i, STACK + 8 * i);
    struct stored_module stored;
    stored_module_open(&stored, &report, symbols, &module);
    struct walk_target *target = stored_process_open(&report, symbols);
    GElf_Ehdr header;
    if (target && stored.elf && gelf_getehdr(stored.elf, &header))
        examine_calls(&(struct flow_code){target, &stored, &arena}, &report,
                      stored.bias + header.e_entry);
    stored_process_close(target);
    stored_module_close(&stored);
    arena_release(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    int fd = memfd_create("program", MFD_CLOEXEC);
    struct symbols_search search = {.descriptors = &fd, .descriptor_count = 1};
    if (fd < 0 || !file_write_all(fd, bytes, size))
        abort();
    struct symbols *symbols = symbols_open(&search, NULL);
    if (symbols)
        examine_program(symbols, bytes, size);
    symbols_close(symbols);
    close(fd);
    return 0;
}
