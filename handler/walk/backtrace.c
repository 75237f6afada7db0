/* faultline_backtrace(). It runs through the frame cache for as long as that knows every frame, and
 * leaves the rest of the stack to the full walker, which adds to the cache. */
#include "base/macros.h"
#include "handler/arch/native.h"
#include "handler/walk/live_process.h"
#include "handler/walk/live_walk.h"
#include "handler/walk/loaded_modules.h"
#include "handler/walk/thread_stack.h"
#include "unwinder/frame_cache.h"
#include "unwinder/rules.h"
#include "unwinder/walk.h"

#include <faultline/faultline.h>

#include <errno.h>

#define UNLIKELY(condition) __builtin_expect(condition, false)
#define NOT_SANITIZED __attribute__((no_sanitize("address", "thread")))

enum { BACKTRACE_LIMIT = 256 };

RARELY_TOUCHED static _Alignas(64) struct frame_cache_entry entries[4096];
static const struct frame_cache cache = {entries, COUNT(entries), loaded_modules_find_id_offset,
                                         loaded_modules_read_id};

/* ---- The full walker ---- */

/* It steps once past the last frame that it stores, so that this frame gets cached too. */
static size_t collect(struct walk_cursor *cursor, uint64_t *pcs, size_t capacity)
{
    size_t count = 0;
    bool more = cursor->stop_reason == STOP_NOT_WALKED;
    for (; more && count < capacity && cursor->frame.trust != TRUST_TROLL_LIKELY;
         more = walk_step(cursor))
        pcs[count++] = cursor->frame.registers.value[cursor->target->cpu->pc];
    return count;
}

/* Returns 0 if the stack has a frame whose CFI needs a register that the cache does not follow. */
static size_t walk_from(const struct walk_frame *start, const struct cpu *cpu, bool use_cache,
                        uint64_t *pcs, size_t capacity)
{
    int saved_errno = errno;
    struct live_cfi_entry rules[4];
    struct live_process process;
    struct walk_cursor cursor;
    live_process_begin(&process, NULL, cpu, rules, COUNT(rules));
    walk_begin(&cursor, &process.target, &start->registers);
    cursor.frame.flags = (uint8_t)((cursor.frame.flags & ~FRAME_EXACT_PC) | start->flags);
    cursor.cache = use_cache ? &cache : NULL;
    size_t count = collect(&cursor, pcs, capacity);
    errno = saved_errno;
    return use_cache && process.cfi.lacked_register ? 0 : count;
}

size_t live_walk_self(const struct registers *registers, const struct cpu *cpu, uint64_t *pcs,
                      size_t capacity)
{
    struct walk_frame start = {*registers, .flags = FRAME_EXACT_PC};
    size_t count = walk_from(&start, cpu, true, pcs, capacity);
    return count > 0 ? count : walk_from(&start, cpu, false, pcs, capacity);
}

/* Where the run through the cache has stopped. `count` addresses are stored, the last being this
 * frame's. */
struct position {
    struct cached_frame frame;
    bool is_exact;
    size_t count;
};

__attribute__((noinline)) static size_t
finish(const struct registers *registers, struct position at, void **addresses, size_t capacity)
{
    uint64_t pcs[1 + BACKTRACE_LIMIT];
    struct walk_frame start = {.flags = at.is_exact ? FRAME_EXACT_PC : 0};
    registers_set(&start.registers, native_cpu->pc, at.frame.pc);
    registers_set(&start.registers, native_cpu->sp, at.frame.sp);
    registers_set(&start.registers, native_cpu->rules->frame_pointer, at.frame.fp);
    size_t count = at.count ? walk_from(&start, native_cpu, true, pcs, 1 + capacity - at.count) : 0;
    if (count == 0) {
        at.count = 0;
        count = live_walk_self(registers, native_cpu, pcs, 1 + capacity);
    }
    for (size_t i = 1; i < count; i++)
        addresses[at.count++] = (void *)(uintptr_t)pcs[i];
    return at.count;
}

/* ---- The run through the cache ---- */

/* A word can be read at `start`, and at up to `span` bytes above it. */
struct readable {
    uint64_t start, span;
};

ALWAYS_INLINE struct readable to_readable(struct range range)
{
    return (struct readable){range.start, range_size(range) - sizeof(uint64_t)};
}

/* The start is 0 if the word cannot be read. */
__attribute__((noinline)) static struct readable find_readable(uint64_t address)
{
    struct range range = thread_stack_known();
    if (address % sizeof(uint64_t) != 0)
        return (struct readable){0};
    if (!range_contains(range, address) || range.end - address < sizeof(uint64_t)) {
        range.start = ALIGN_DOWN(address, MEMORY_PAGE);
        range.end = range.start + MEMORY_PAGE;
        if (memory_readable_size(&(struct memory_probe){0}, range.start, 1) == 0)
            return (struct readable){0};
    }
    return to_readable(range);
}

NOT_SANITIZED ALWAYS_INLINE bool read_stack(void *context, uint64_t address, uint64_t *value)
{
    typedef uint64_t __attribute__((may_alias, aligned(1))) any_word;
    struct readable *readable = context;
    if (UNLIKELY(address - readable->start > readable->span)) {
        *readable = find_readable(address);
        if (readable->start == 0)
            return false;
    }
    *value = *(const any_word *)(uintptr_t)address;
    return true;
}

/* The out-of-line part takes no address of the loop's variables, so they stay in registers. */
ALWAYS_INLINE struct cached_rule find_rule(uint64_t key, uint64_t *module_id)
{
    struct cached_rule rule;
    if (UNLIKELY(
            !frame_cache_match(&cache, frame_cache_home(&cache, key), key, *module_id, &rule))) {
        uint64_t id = *module_id;
        struct cached_rule found;
        bool is_found = frame_cache_find(&cache, key, &id, &found);
        *module_id = id;
        rule = is_found ? found : (struct cached_rule){.kind = CACHED_OTHER};
    }
    return rule;
}

ALWAYS_INLINE uint64_t strip_address(uint64_t address)
{
#ifdef __aarch64__
    return native_cpu->rules->strip_address(address);
#else
    return address;
#endif
}

NOT_SANITIZED size_t faultline_backtrace(void **addresses, size_t capacity)
{
    struct registers registers;
    native_current_registers(&registers);
    struct cached_frame frame = {registers.value[native_cpu->pc], registers.value[native_cpu->sp],
                                 registers.value[native_cpu->rules->frame_pointer]};
    struct range stack = thread_stack_known();
    if (UNLIKELY(!range_contains(stack, frame.sp)))
        stack = thread_stack_around((uintptr_t)frame.sp);
    struct readable readable = to_readable((struct range){frame.sp, stack.end});

    capacity = MIN(capacity, BACKTRACE_LIMIT);
    uint64_t module_id = 0, exact = FRAME_CACHE_EXACT;
    struct cached_rule rule = find_rule(frame.pc | exact, &module_id);
    size_t count = 0;
    while (count < capacity && rule.kind <= CACHED_SIGNAL) {
        struct cached_frame caller = frame;
        if (!frame_cache_apply(rule, &caller, read_stack, &readable))
            break;
        caller.pc = strip_address(caller.pc);
        uint64_t caller_exact = UNLIKELY(rule.kind == CACHED_SIGNAL) ? FRAME_CACHE_EXACT : 0;
        rule = caller_exact ? find_rule(caller.pc | FRAME_CACHE_EXACT, &module_id)
                            : find_rule(caller.pc, &module_id);
        if (UNLIKELY(rule.kind == CACHED_OTHER))
            break;
        frame = caller;
        exact = caller_exact;
        addresses[count++] = (void *)(uintptr_t)frame.pc;
    }
    if (count == capacity || rule.kind == CACHED_OUTERMOST || rule.kind == CACHED_COROUTINE_START)
        return count;
    return finish(&registers, (struct position){frame, exact != 0, count}, addresses, capacity);
}
