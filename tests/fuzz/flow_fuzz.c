/* The input is a program and also its stack. The calls after its entry point are taken to be fatal,
 * one by one, and the ways to each are followed and replayed. */
#include "tests/fuzz/fuzz.h"

#include "analysis/analysis.h"
#include "analysis/grouping/arguments.h"
#include "analysis/grouping/replay.h"
#include "analysis/walk/stored_process.h"
#include "base/file.h"
#include "base/macros.h"
#include "unwinder/methods/code.h"

#include <gelf.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STACK = 0x7000, BASE = 0x400000, LIBC = 0x800000, INSTRUCTION_LIMIT = 256, CALL_LIMIT = 6 };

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
    struct replay_frame state = replay_find_frame(code, report, &frame, entry);
    state.registers = report->crashed_thread->registers;
    state.was_interrupted = return_address & 1;
    uint64_t callees[4];
    if (replay_find_callees(&state, &flow.approach, callees, COUNT(callees)) > 0)
        replay_find_forwarding(&state, &flow.approach, callees[0]);
    for (size_t i = 0; i < flow.decision_count; i++) {
        replay_judge(&state, &flow.decisions[i]);
        replay_refutes_all_ways(&state, &flow.decisions[i].path, 16);
        replay_find_spills(&state, &flow.decisions[i].path);
    }
    size_t count = flow.decision_count;
    arguments_narrow_decisions(code, report, &frame, &flow);
    if (flow.decision_count > count || (count > 0 && flow.decision_count == 0))
        abort();
}

/* Leaves the first and the last return address in `returns`. */
static void examine_calls(const struct flow_code *code, const struct report *report, uint64_t entry,
                          uint64_t returns[2])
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
            returns[calls++ > 0] = address;
        }
    }
}

/* The whole search for a culprit, as if the last call had led to abort(). */
static void group_abort(const struct report *process, int fd, const uint64_t returns[2])
{
    struct frame frames[] = {{LIBC, STACK, TRUST_CONTEXT, FRAME_EXACT_PC},
                             {returns[1], STACK + 256, TRUST_CFI},
                             {returns[0], STACK + 512, TRUST_CFI}};
    struct report_thread thread = {
        1, "main", process->crashed_thread->registers,
        .stack = {frames, COUNT(frames), .stop_reason = STOP_END_OF_STACK}};
    struct report_module modules[] = {process->modules[0], {{LIBC, LIBC + MIB}, "/libc.so.6"}};
    struct report report;
    report_init(&report, process->arena);
    report.cpu = process->cpu;
    report.pid = 1;
    report.signal = (struct report_signal){SIGABRT, SI_TKILL, .sender_pid = 1};
    report.crashed_thread = report.threads = &thread;
    report.modules = modules;
    report.module_count = COUNT(modules);
    report.memory = process->memory;
    report.code_names = &(struct report_code_name){{LIBC, LIBC + 1}, "abort"};
    report.thread_count = report.memory_count = report.code_name_count = 1;
    struct analysis_options options = {
        .descriptors = &fd, .descriptor_count = 1, .untrusted = true};
    analysis_free(analysis_create(&report, &options, NULL));
}

static void examine_program(struct symbols *symbols, int fd, const uint8_t *bytes, size_t size)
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
    uint64_t returns[2] = {0};
    if (target && stored.elf && gelf_getehdr(stored.elf, &header))
        examine_calls(&(struct flow_code){target, &stored, &arena}, &report,
                      stored.bias + header.e_entry, returns);
    if (returns[1])
        group_abort(&report, fd, returns);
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
        examine_program(symbols, fd, bytes, size);
    symbols_close(symbols);
    close(fd);
    return 0;
}
