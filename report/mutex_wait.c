#include "report/mutex_wait.h"

#include "base/bytes.h"

/* From <linux/futex.h>. They are the same on every CPU. */
enum { WAIT = 0, LOCK_PI = 6, WAIT_BITSET = 9, LOCK_PI2 = 13, OPERATION_FLAGS = 128 | 256 };
enum { TID_MASK = 0x3fffffff, HAS_WAITERS_BIT = 31, TID_LIMIT = 1 << 22 };

/* The 32-bit words at the start of a mutex. A 32-bit CPU has the last two the other way round. */
enum { LOCK, RECURSION_COUNT, OWNER, USER_COUNT, KIND, WORD_COUNT };
enum { LOCKED_WITH_WAITERS = 2, KIND_LIMIT = 1024 };

struct range mutex_wait_memory(const struct report *report, const struct report_thread *thread)
{
    enum { ADDRESS, OPERATION, EXPECTED, ARGUMENT_COUNT };
    const struct cpu *cpu = report->cpu;
    uint64_t arguments[ARGUMENT_COUNT];
    for (unsigned i = 0; i < ARGUMENT_COUNT; i++) {
        if (!cpu || !registers_has(&thread->registers, cpu->syscall_arguments[i]))
            return (struct range){0};
        arguments[i] = thread->registers.value[cpu->syscall_arguments[i]];
    }
    uint64_t operation = arguments[OPERATION] & ~(uint64_t)OPERATION_FLAGS;
    uint32_t expected = (uint32_t)arguments[EXPECTED];
    bool is_contended = expected == LOCKED_WITH_WAITERS || expected >> HAS_WAITERS_BIT;
    bool waits = operation == LOCK_PI || operation == LOCK_PI2 ||
                 ((operation == WAIT || operation == WAIT_BITSET) && is_contended);
    uint64_t start = arguments[ADDRESS], end = start + WORD_COUNT * sizeof(uint32_t);
    return waits && start != 0 && start < end && start % cpu->word_size == 0
               ? (struct range){start, end}
               : (struct range){0};
}

struct mutex_wait mutex_wait_find(const struct report *report, const struct report_thread *thread)
{
    struct range memory = mutex_wait_memory(report, thread);
    uint8_t bytes[WORD_COUNT][sizeof(uint32_t)];
    if (range_size(memory) == 0 || !report_read_memory(report, memory.start, bytes, sizeof bytes))
        return (struct mutex_wait){0};
    uint32_t words[WORD_COUNT];
    for (unsigned i = 0; i < WORD_COUNT; i++)
        words[i] = (uint32_t)bytes_load(bytes[i], sizeof bytes[i], report->cpu->big_endian);

    /* The locks of malloc, stdio and other languages wait in the same way, with other data after
     * the lock word. Robust and priority-inheriting mutexes keep the holder in that word too. */
    bool is_64_bit = report->cpu->word_size == 8;
    uint32_t users = words[is_64_bit ? USER_COUNT : KIND];
    uint32_t kind = words[is_64_bit ? KIND : USER_COUNT];
    bool is_mutex =
        (words[LOCK] == LOCKED_WITH_WAITERS || (words[LOCK] & TID_MASK) == words[OWNER]) &&
        words[OWNER] <= TID_LIMIT && users > 0 && users <= REPORT_THREAD_LIMIT && kind < KIND_LIMIT;
    return (struct mutex_wait){memory.start, is_mutex ? words[OWNER] : 0};
}
