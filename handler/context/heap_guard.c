#include "handler/context/heap_guard.h"

#include "base/macros.h"
#include "handler/arch/native.h"
#include "handler/context/related_stacks.h"
#include "handler/walk/live_walk.h"
#include "handler/walk/loaded_modules.h"
#include "unwinder/arch/x86_64.h"
#include "unwinder/arch/x86_64_layout.h"

#include <errno.h>

enum { INNER_FRAME_LIMIT = 24 }; /* enough to reach the caller of free() from an abort */

static const struct heap_guard *_Atomic guard;

static struct range find_module(uint64_t address)
{
    struct cfi_module module;
    return loaded_modules_find(address, &module) ? module.range : (struct range){0};
}

static bool read_memory(uint64_t address, void *buffer, size_t size)
{
    return memory_read(&(struct memory_probe){0}, address, buffer, size);
}

void heap_guard_start(const struct heap_guard *found, void (*report)(void))
{
    static struct heap_guard_host host = {live_walk_by_cfi, find_module, read_memory};
    if (!found)
        return;
    host.report = report;
    guard = found;
    guard->attach(&host);
}

void heap_guard_stop(void)
{
    if (guard)
        guard->attach(NULL);
}

bool heap_guard_is_loaded(void)
{
    return guard != NULL;
}

enum heap_verdict heap_guard_judge(const siginfo_t *info, const ucontext_t *context)
{
    if (!guard || info->si_signo != SIGSEGV || info->si_code != SEGV_ACCERR)
        return HEAP_NOT_GUARDED;
    int saved_errno = errno;
    struct registers registers;
    native_read_context(context, &registers);
    enum heap_verdict verdict =
        guard->on_fault((uintptr_t)info->si_addr, (uintptr_t)registers.value[native_cpu->pc]);
    errno = saved_errno;
    return verdict;
}

struct heap_error heap_guard_pending_error(void)
{
    return guard ? guard->pending_error() : (struct heap_error){0};
}

void heap_guard_forget_error(void)
{
    if (guard)
        guard->forget();
}

static bool is_unmapped(const struct report *report)
{
    for (size_t i = 0; i < report->unloaded_module_count; i++)
        if (range_contains(report->unloaded_modules[i].range, report->signal.address))
            return false;
    return report->signal.code == SEGV_MAPERR;
}

/* x86-64 names no address if it is not canonical. The instruction tells, if it has no index. */
static uint64_t find_fault_address(const struct report *report)
{
#ifdef __x86_64__
    static const uint8_t by_machine_number[16] = {
        X86_RAX, X86_RCX, X86_RDX, X86_RBX, X86_RSP, X86_RBP, X86_RSI, X86_RDI,
        X86_R8,  X86_R9,  X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15};
    const uint64_t *registers = report->crashed_thread->registers.value;
    uint8_t code[15];
    struct x86_layout layout;
    if (report->signal.code == SI_KERNEL && read_memory(registers[X86_RIP], code, sizeof code) &&
        x86_64_split(code, sizeof code, &layout) && layout.is_memory && layout.rm < X86_BASE_RIP)
        return registers[by_machine_number[layout.rm]] + (uint64_t)layout.displacement;
#endif
    return report->signal.address;
}

static bool explain(const struct report *report, struct heap_finding *finding)
{
    const struct report_signal *signal = &report->signal;
    const struct report_thread *thread = report->crashed_thread;
    uint64_t pcs[INNER_FRAME_LIMIT];
    size_t count = MIN(thread->stack.count, COUNT(pcs));
    for (size_t i = 0; i < count; i++)
        pcs[i] = thread->stack.frames[i].pc;
    bool is_memory_fault = signal->number == SIGSEGV && signal->code > 0;
    struct heap_crash crash = {report->abort_message,
                               is_memory_fault,
                               is_memory_fault && is_unmapped(report),
                               find_fault_address(report),
                               thread->registers.value,
                               pcs,
                               native_cpu->register_count,
                               count};
    return guard->explain(&crash, finding);
}

/* The guard's free() has found the error, so the stack begins at its caller, as the others do. */
static void drop_own_frames(struct stack *stack)
{
    struct range library = find_module((uintptr_t)guard->attach);
    uint32_t first = 0;
    while (first < MIN(stack->count, INNER_FRAME_LIMIT) &&
           !range_contains(library, stack->frames[first].pc))
        first++;
    uint32_t caller = first;
    while (caller < stack->count && range_contains(library, stack->frames[caller].pc))
        caller++;
    if (caller == first || caller == stack->count || stack->overwritten.detected)
        return;
    stack->frames += caller;
    stack->count -= caller;
    stack->omitted_at -= stack->omitted ? caller : 0;
}

static bool is_found_by_free(const struct heap_error *error)
{
    return error->is_guarded &&
           (error->kind == HEAP_DAMAGED_PADDING || error->kind == HEAP_DOUBLE_FREE ||
            error->kind == HEAP_INVALID_FREE);
}

void heap_guard_read(struct report *report, struct memory_probe *probe)
{
    (void)probe;
    struct heap_finding *finding =
        guard && report->crashed_thread ? ARENA_ARRAY(report->arena, struct heap_finding, 1) : NULL;
    if (!finding || !(guard->recall(finding) || explain(report, finding)))
        return;
    report->heap_error = finding->error;
    if (is_found_by_free(&finding->error))
        drop_own_frames(&report->crashed_thread->stack);
    related_stacks_add(report, RELATED_ALLOCATED, &finding->allocated);
    related_stacks_add(report, RELATED_FREED, &finding->freed);
}
