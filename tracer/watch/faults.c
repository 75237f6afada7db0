#include "tracer/watch/faults.h"

#include "base/macros.h"

#include <stdlib.h>
#include <unistd.h>

#define HANDLER_STACK_LIMIT (256 * KIB)

static uint64_t sp_of(const struct registers *registers)
{
    return registers->value[tracee_cpu()->sp];
}

/* Every CPU's signal frame has the pc and the sp among its first few dozen registers. */
static bool holds_registers(const uintptr_t *words, size_t count, const struct registers *registers)
{
    uint64_t pc = registers->value[tracee_cpu()->pc], sp = sp_of(registers);
    for (size_t i = 0; i < count; i++) {
        if (words[i] != sp)
            continue;
        for (size_t near = i - MIN(i, REGISTER_LIMIT); near < MIN(count, i + REGISTER_LIMIT);
             near++)
            if (words[near] == pc)
                return true;
    }
    return false;
}

bool fault_has_signal_frame(const struct fault *fault)
{
    static uintptr_t words[HANDLER_STACK_LIMIT / sizeof(uintptr_t)];
    struct registers now;
    if (!tracee_read_registers(fault->tid, &now))
        return false;
    /* On the same stack the frame lies below the fault's sp, and so above ours or nowhere. */
    uint64_t start = ALIGN_DOWN(sp_of(&now), sizeof *words), top = sp_of(&fault->registers);
    size_t size = top >= start ? (size_t)MIN(top - start, sizeof words) : sizeof words;
    int memory = size > 0 ? tracee_open_memory(fault->tid) : -1;
    if (memory < 0)
        return false;
    ssize_t got = pread(memory, words, size, (off_t)start);
    close(memory);
    return got > 0 && holds_registers(words, (size_t)got / sizeof *words, &fault->registers);
}

/* Go aborts when the handler of its fault has returned, so a sent signal displaces no real fault.
 */
static bool may_have_led_to(const struct fault *earlier, const struct fault *later)
{
    return (earlier->signal.code > 0 && later->signal.code <= 0) || fault_has_signal_frame(earlier);
}

/* Removes the thread's faults, but for the first that may have led to `later`, which may be NULL.
 */
static void remove_faults(struct faults *faults, pid_t tid, const struct fault *later)
{
    size_t kept = 0;
    for (size_t i = 0; i < faults->count; i++) {
        const struct fault *fault = &faults->items[i];
        if (fault->tid == tid && (!later || !may_have_led_to(fault, later)))
            continue;
        later = fault->tid == tid ? NULL : later;
        faults->items[kept++] = *fault;
    }
    faults->count = kept;
}

void faults_add(struct faults *faults, const struct fault *fault)
{
    remove_faults(faults, fault->tid, fault);
    struct fault *items = reallocarray(faults->items, faults->count + 1, sizeof *items);
    if (!items)
        return;
    items[faults->count++] = *fault;
    faults->items = items;
}

void faults_forget_thread(struct faults *faults, pid_t tid)
{
    remove_faults(faults, tid, NULL);
}

bool faults_include_process(const struct faults *faults, pid_t pid)
{
    for (size_t i = 0; i < faults->count; i++)
        if (faults->items[i].pid == pid)
            return true;
    return false;
}
