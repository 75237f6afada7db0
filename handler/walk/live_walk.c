#include "handler/walk/live_walk.h"

#include "base/macros.h"
#include "base/memory.h"
#include "unwinder/libunwind/live_cfi.h"
#include "unwinder/return_ring.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>

enum { REPORT_RULES = 64, MEMO_RULES = 256, MEMO_COUNT = 8, RULES_WITHOUT_MEMO = 4 };

/* While other threads run, each read is a system call, so they are made a line at a time. */
enum { LINE_SIZE = 512, LINE_COUNT = 32 };
struct line_cache {
    uint64_t address[LINE_COUNT];
    uint8_t bytes[LINE_COUNT][LINE_SIZE];
};

struct live_process {
    const struct report *report; /* NULL for a backtrace */
    bool knows_all_mappings;
    struct walk_target target;
    struct live_cfi cfi;
    struct memory_probe probe;
    struct line_cache *lines; /* may be NULL */
};

static uint64_t program_entry, loader_entry;

void live_walk_prepare(void)
{
    const ElfW(Ehdr) *loader = (const ElfW(Ehdr) *)getauxval(AT_BASE);
    loader_entry = loader ? (uintptr_t)loader + loader->e_entry : 0;
    program_entry = getauxval(AT_ENTRY);
    live_cfi_load();
}

static bool read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
    struct live_process *process = context;
    struct line_cache *lines = process->lines;
    uint64_t start = ALIGN_DOWN(address, LINE_SIZE);
    if (!lines || start == 0 || size > LINE_SIZE - (address - start))
        return memory_read(&process->probe, address, buffer, size);

    size_t line = start / LINE_SIZE % LINE_COUNT;
    if (lines->address[line] != start) {
        bool is_read = memory_read(&process->probe, start, lines->bytes[line], LINE_SIZE);
        lines->address[line] = is_read ? start : 0;
        if (!is_read)
            return false;
    }
    memcpy(buffer, lines->bytes[line] + (address - start), size);
    return true;
}

static const struct report_code_name *find_jit_code(const struct live_process *process,
                                                    uint64_t address)
{
    return process->report ? report_find_code_name(process->report, address) : NULL;
}

static const struct report_mapping *find_mapping(const struct live_process *process,
                                                 uint64_t address)
{
    return process->report ? report_find_mapping(process->report, address) : NULL;
}

static enum code_kind classify(void *context, uint64_t address)
{
    struct live_process *process = context;
    const struct report_mapping *mapping = find_mapping(process, address);
    if (mapping)
        return mapping->permissions & MAPPING_EXECUTE ? CODE_PRESENT : CODE_NONE;
    if (process->knows_all_mappings || memory_readable_size(&process->probe, address, 1) == 0)
        return CODE_NONE;
    return find_jit_code(process, address) ? CODE_PRESENT : CODE_MAYBE;
}

static bool find_function(void *context, uint64_t address, struct range *function)
{
    struct live_process *process = context;
    const struct report_code_name *jit = find_jit_code(process, address);
    if (jit)
        *function = jit->range;
    return jit || live_cfi_find_function(&process->cfi, address, function);
}

static enum step_result step_cfi(void *context, uint64_t address, const struct walk_frame *callee,
                                 struct walk_frame *caller)
{
    struct live_process *process = context;
    return live_cfi_step(&process->cfi, address, callee, caller);
}

static uint64_t find_stack_end(void *context, uint64_t address)
{
    const struct report_mapping *mapping = find_mapping(context, address);
    return mapping ? mapping->range.end : 0;
}

static bool find_reported_module(void *context, uint64_t address, struct live_cfi_module *found)
{
    const struct live_process *process = context;
    const struct report_module *module = report_find_module(process->report, address);
    if (module)
        *found = (struct live_cfi_module){module->range, module->eh_frame_hdr};
    return module != NULL;
}

#ifdef DLFO_EH_SEGMENT_TYPE /* other C libraries have no look-up that takes no lock */
/* What the loader lists before itself came with the program, and so stays. */
static bool came_with_program(const struct link_map *module)
{
    struct dl_find_object loader;
    if (_dl_find_object((void *)(uintptr_t)loader_entry, &loader) != 0)
        return false;
    const struct link_map *earlier = loader.dlfo_link_map;
    while (earlier && earlier != module)
        earlier = earlier->l_prev;
    return earlier != NULL;
}

static bool find_loaded_module(void *context, uint64_t address, struct live_cfi_module *found)
{
    (void)context;
    struct dl_find_object object;
    if (_dl_find_object((void *)(uintptr_t)address, &object) != 0)
        return false;
    struct range range = {(uintptr_t)object.dlfo_map_start, (uintptr_t)object.dlfo_map_end};
    bool is_ours = range_contains(range, (uintptr_t)find_loaded_module);
    *found = (struct live_cfi_module){range, (uintptr_t)object.dlfo_eh_frame,
                                      is_ours || came_with_program(object.dlfo_link_map)};
    return true;
}
#else
static bool find_loaded_module(void *context, uint64_t address, struct live_cfi_module *found)
{
    (void)context, (void)address, (void)found;
    return false;
}
#endif

static void begin_process(struct live_process *process, const struct report *report,
                          const struct cpu *cpu, struct live_cfi_rule *rules, size_t rule_capacity)
{
    static const struct walk_accessors accessors = {read_memory, classify, find_function, step_cfi,
                                                    find_stack_end};
    *process = (struct live_process){
        .report = report,
        /* Without /proc only the modules' mappings are known, and our own stack is in none. */
        .knows_all_mappings = report && report_find_mapping(report, (uintptr_t)&report),
        .target = {cpu, &accessors, process, {program_entry, loader_entry}},
        .cfi = {&process->target, report ? find_reported_module : find_loaded_module, rules,
                rule_capacity},
    };
}

#pragma weak faultline_return_rings

/* A copy, because the thread may still be running, and the list may be as damaged as the rest. */
static bool copy_return_ring(struct memory_probe *probe, uint32_t tid, struct return_ring *copy)
{
    struct return_ring *ring = &faultline_return_rings ? faultline_return_rings : NULL;
    for (size_t i = 0; i < REPORT_THREAD_LIMIT; i++, ring = ring->next) {
        if (memory_readable_size(probe, (uintptr_t)ring, sizeof *ring) < sizeof *ring)
            break;
        if ((uint32_t)ring->tid == tid)
            return memory_read(probe, (uintptr_t)ring, copy, sizeof *copy);
    }
    return false;
}

/* In the order that touches the fewest pages. */
struct workspace {
    struct frame frames[STACK_FRAME_LIMIT];
    struct return_ring return_ring;
    struct live_process process;
    struct walk_cursor cursor;
    struct live_cfi_rule rules[REPORT_RULES];
};

static void walk_thread(struct report *report, struct workspace *work, struct report_thread *thread)
{
    struct stack *stack = &thread->stack;
    walk_restart(&work->cursor, &thread->registers);
    walk_collect(&work->cursor, work->frames, stack);
    /* Finding a ring takes time, which another thread that has walked cleanly is not worth. */
    if ((thread == report->crashed_thread || !stack_is_certain(stack)) &&
        copy_return_ring(&work->process.probe, thread->tid, &work->return_ring)) {
        walk_restart(&work->cursor, &thread->registers);
        work->cursor.return_ring = &work->return_ring;
        walk_collect(&work->cursor, work->frames, stack);
    }
    stack->frames = ARENA_ARRAY(report->arena, struct frame, stack->count);
    if (stack->frames)
        memcpy(stack->frames, work->frames, stack->count * sizeof *stack->frames);
    else if (stack->count > 0)
        *stack = (struct stack){.stop_reason = STOP_NOT_WALKED};
}

void live_walk_threads(struct report *report, uint64_t deadline)
{
    struct workspace *work = ARENA_ARRAY(report->arena, struct workspace, 1);
    if (!work)
        return;
    begin_process(&work->process, report, report->cpu, work->rules, COUNT(work->rules));
    work->process.target.deadline = deadline;
    work->process.probe.others_run = report->kind != REPORT_CRASH;
    if (work->process.probe.others_run)
        work->process.lines = ARENA_ARRAY(report->arena, struct line_cache, 1);
    work->cursor.target = &work->process.target;

    if (report->crashed_thread)
        walk_thread(report, work, report->crashed_thread);
    for (size_t i = 0; i < report->thread_count; i++)
        if (&report->threads[i] != report->crashed_thread)
            walk_thread(report, work, &report->threads[i]);
}

/* What backtraces have learnt about code that cannot be unloaded. One walk has it at a time, and a
 * walk that finds all taken does without. */
RARELY_TOUCHED static struct memo {
    atomic_int is_taken; /* RISC-V needs a library to exchange a byte */
    size_t rule_count;
    uint64_t checked_calls[WALK_CHECKED_CALLS];
    struct live_cfi_rule rules[MEMO_RULES];
} memos[MEMO_COUNT];

static struct memo *take_memo(struct live_cfi *cfi, struct walk_cursor *cursor)
{
    for (struct memo *memo = memos; memo < memos + MEMO_COUNT; memo++) {
        if (atomic_exchange(&memo->is_taken, true))
            continue;
        cfi->rules = memo->rules;
        cfi->rule_capacity = MEMO_RULES;
        cfi->rules_made = memo->rule_count;
        memcpy(cursor->checked_calls, memo->checked_calls, sizeof memo->checked_calls);
        return memo;
    }
    return NULL;
}

static void return_memo(struct memo *memo, struct live_cfi *cfi, const struct walk_cursor *cursor)
{
    if (live_cfi_keep_permanent(cfi, memo->rule_count))
        memcpy(memo->checked_calls, cursor->checked_calls, sizeof memo->checked_calls);
    memo->rule_count = cfi->rules_made;
    atomic_store_explicit(&memo->is_taken, false, memory_order_release);
}

size_t live_walk_self(const struct registers *registers, const struct cpu *cpu, uint64_t *pcs,
                      size_t capacity)
{
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    struct live_cfi_rule rules[RULES_WITHOUT_MEMO];
    struct live_process process;
    begin_process(&process, NULL, cpu, rules, COUNT(rules));

    struct walk_cursor cursor;
    size_t count = 0;
    bool more = walk_begin(&cursor, &process.target, registers) && capacity > 0;
    struct memo *memo = take_memo(&process.cfi, &cursor);
    while (more && cursor.frame.trust != TRUST_TROLL_LIKELY) {
        pcs[count++] = cursor.frame.registers.value[cpu->pc];
        more = count < capacity && walk_step(&cursor);
    }
    if (memo)
        return_memo(memo, &process.cfi, &cursor);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return count;
}
