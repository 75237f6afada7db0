/* faultline_backtrace(). It runs through the frame cache for as long as that knows every frame, and
 * leaves the rest of the stack to the full walker, which adds to the cache. */
#include "base/macros.h"
#include "handler/arch/native.h"
#include "handler/walk/live_process.h"
#include "handler/walk/live_walk.h"
#include "handler/walk/loaded_modules.h"
#include "handler/walk/spare_stack.h"
#include "handler/walk/thread_stack.h"
#include "report/addon.h"
#include "unwinder/frame_cache.h"
#include "unwinder/rules.h"
#include "unwinder/walk.h"

#include <faultline/faultline.h>

#include <errno.h>

#define NOT_SANITIZED __attribute__((no_sanitize("address", "thread")))

enum { BACKTRACE_LIMIT = 256 };

RARELY_TOUCHED static uint64_t cached_rules[4096], checksums[COUNT(cached_rules)];
static const struct frame_cache cache = {cached_rules, checksums, COUNT(cached_rules),
                                         loaded_modules_find_id_index, loaded_modules_read_id};

/* ---- The full walker ---- */

struct self_walk {
    const struct registers *registers;
    const struct cpu *cpu;
    bool needs_cfi;
    bool is_whole; /* a result */
};

/* It steps once past the last frame that it stores, so that this frame gets cached too. */
static size_t collect(struct walk_cursor *cursor, uint64_t *pcs, size_t capacity)
{
    size_t count = 0;
    bool more = cursor->stop_reason == STOP_NOT_WALKED;
    for (; more && count < capacity && cursor->frame.trust != TRUST_TROLL_LIKELY;
         more = walk_step(cursor))
        pcs[count++] = walk_frame_describe(cursor->target->cpu, &cursor->frame).pc;
    return count;
}

/* Returns 0 if the stack has a frame whose CFI needs a register that the cache does not follow. */
static size_t walk_from(struct self_walk *walk, const struct walk_frame *start, bool use_cache,
                        uint64_t *pcs, size_t capacity)
{
    int saved_errno = errno;
    struct live_cfi_entry rules[4];
    struct live_process process;
    struct walk_cursor cursor;
    live_process_begin(&process, NULL, walk->cpu, rules, COUNT(rules));
    walk_begin(&cursor, &process.target, &start->registers);
    cursor.frame.flags = (uint8_t)((cursor.frame.flags & ~FRAME_EXACT_PC) | start->flags);
    cursor.cache = use_cache ? &cache : NULL;
    cursor.needs_cfi = walk->needs_cfi;
    size_t count = collect(&cursor, pcs, capacity);
    walk->is_whole = cursor.stop_reason == STOP_END_OF_STACK;
    errno = saved_errno;
    return use_cache && process.cfi.lacked_register ? 0 : count;
}

static size_t walk_all(struct self_walk *walk, uint64_t *pcs, size_t capacity)
{
    struct walk_frame start = {*walk->registers, .flags = FRAME_EXACT_PC};
    size_t count = walk_from(walk, &start, true, pcs, capacity);
    return count > 0 ? count : walk_from(walk, &start, false, pcs, capacity);
}

size_t live_walk_self(const struct registers *registers, const struct cpu *cpu, uint64_t *pcs,
                      size_t capacity, bool *is_whole)
{
    struct self_walk walk = {registers, cpu};
    size_t count = walk_all(&walk, pcs, capacity);
    *is_whole = walk.is_whole;
    return count;
}

/* ---- The run through the cache ---- */

/* No address within it is passed to a function that is not inlined, so it stays in registers. */
struct run {
    struct cached_frame frame; /* the last that was stored, or at first faultline_backtrace()'s */
    cached_rule rule;          /* of that frame */
    bool is_exact;
    uint64_t module_id;
    uint64_t readable, readable_span; /* a word can be read at the first, and this far above it */
    void **next, **end;
};

ALWAYS_INLINE void set_readable(struct run *run, struct range range)
{
    run->readable = range.start;
    run->readable_span = range_size(range) - sizeof(uint64_t);
}

NOT_SANITIZED ALWAYS_INLINE bool read_known(void *context, uint64_t address, uint64_t *value)
{
    typedef uint64_t __attribute__((may_alias, aligned(1))) any_word;
    const struct run *run = context;
    if (!LIKELY(address - run->readable <= run->readable_span))
        return false;
    *value = *(const any_word *)(uintptr_t)address;
    return true;
}

/* One system call can check two pages. */
__attribute__((noinline)) static struct range find_readable(uint64_t address)
{
    struct range known = thread_stack_known();
    if (range_contains(known, address))
        return known;
    uint64_t page = ALIGN_DOWN(address, MEMORY_PAGE);
    struct memory_probe probe = {0};
    return (struct range){page, page + memory_readable_size(&probe, page, 8 * KIB)};
}

NOT_SANITIZED ALWAYS_INLINE bool read_anywhere(void *run, uint64_t address, uint64_t *value)
{
    if (read_known(run, address, value))
        return true;
    struct range range = find_readable(address);
    if (range_size(range) == 0)
        return false;
    set_readable(run, range);
    return read_known(run, address, value);
}

ALWAYS_INLINE cached_rule find_rule(struct run *run, uint64_t key, bool is_quick)
{
    cached_rule rule, found;
    if (frame_cache_match(&cache, frame_cache_home(&cache, key), key, run->module_id, &rule))
        return rule;
    uint64_t module_id = run->module_id;
    if (is_quick || !frame_cache_find(&cache, key, &module_id, &found))
        return rule_make(CACHED_NONE, RULE_KIND);
    run->module_id = module_id;
    return found;
}

NOT_SANITIZED ALWAYS_INLINE bool find_caller(struct run *run, struct cached_frame *caller,
                                             bool is_quick)
{
    *caller = run->frame;
    if (!frame_cache_apply(run->rule, caller, is_quick ? read_known : read_anywhere, run))
        return false;
#ifdef __aarch64__
    caller->pc &= (UINT64_C(1) << 48) - 1; /* as the rules do, but without a call */
#endif
    return true;
}

/* Stores the caller's pc if it is in the cache, which proves that it is a return address. A quick
 * step calls no function, and so gives up on whatever is unusual. */
NOT_SANITIZED ALWAYS_INLINE bool step(struct run *run, bool is_quick)
{
    struct cached_frame caller;
    bool is_exact = rule_get(run->rule, RULE_KIND) == CACHED_SIGNAL;
    if ((is_quick && is_exact) || !find_caller(run, &caller, is_quick))
        return false;
    cached_rule rule = find_rule(run, caller.pc | (is_exact ? FRAME_CACHE_EXACT : 0), is_quick);
    if (!LIKELY(rule_get(rule, RULE_KIND) > CACHED_OTHER))
        return false;
    run->frame = caller;
    run->rule = rule;
    run->is_exact = is_exact;
    *run->next++ = (void *)(uintptr_t)caller.pc;
    return true;
}

ALWAYS_INLINE bool is_outermost(cached_rule rule)
{
    uint64_t kind = rule_get(rule, RULE_KIND);
    return kind == CACHED_OUTERMOST || kind == CACHED_COROUTINE_START;
}

/* Returns whether the backtrace is complete. */
NOT_SANITIZED ALWAYS_INLINE bool run_quickly(struct run *run)
{
    while (run->next != run->end && LIKELY(step(run, true))) {
    }
    return run->next == run->end || is_outermost(run->rule);
}

struct unfinished {
    struct run run;
    struct self_walk *self;
    void **addresses;
    size_t count;
};

/* Goes on with the full walker from where the run has stopped or, if that fails, from the start. */
static void walk_the_rest(void *argument)
{
    struct unfinished *walk = argument;
    const struct run *run = &walk->run;
    uint64_t pcs[1 + BACKTRACE_LIMIT];
    struct walk_frame start = {.flags = run->is_exact ? FRAME_EXACT_PC : 0};
    registers_set(&start.registers, native_cpu->pc, run->frame.pc);
    registers_set(&start.registers, native_cpu->sp, run->frame.sp);
    registers_set(&start.registers, native_cpu->rules->frame_pointer, run->frame.fp);
    size_t stored = (size_t)(run->next - walk->addresses);
    size_t capacity = (size_t)(run->end - walk->addresses);
    size_t count = stored ? walk_from(walk->self, &start, true, pcs, 1 + capacity - stored) : 0;
    if (count == 0) {
        stored = 0;
        count = walk_all(walk->self, pcs, 1 + capacity);
    }
    for (size_t i = 1; i < count; i++)
        walk->addresses[stored++] = (void *)(uintptr_t)pcs[i];
    walk->count = stored;
}

__attribute__((noinline)) static size_t finish(struct run run, struct self_walk *self,
                                               void **addresses)
{
    struct unfinished walk = {run, self, addresses};
    spare_stack_call(walk_the_rest, &walk);
    return walk.count;
}

enum reach {
    WITHIN_MODULES, /* it spares the full walker a JIT's code, at which that would stop too */
    WITHIN_CFI,     /* it also passes a signal trampoline that is in no module */
    EVERYWHERE,
};

NOT_SANITIZED __attribute__((noinline)) static bool returns_outside_modules(struct run run)
{
    struct cached_frame caller;
    struct cfi_module module;
    return find_caller(&run, &caller, false) && !loaded_modules_find(caller.pc, &module);
}

/* It must be inlined, since the first frame that it leaves out is its own. */
NOT_SANITIZED ALWAYS_INLINE size_t trace(void **addresses, size_t capacity, enum reach reach,
                                         bool *is_whole)
{
    struct registers registers;
    native_current_registers(&registers);
    const uint64_t *value = registers.value;
    struct run run = {.frame = {value[native_cpu->pc], value[native_cpu->sp],
                                value[native_cpu->rules->frame_pointer]},
                      .next = addresses,
                      .end = addresses + MIN(capacity, BACKTRACE_LIMIT)};
    struct range stack = thread_stack_known();
    if (!range_contains(stack, run.frame.sp))
        stack = thread_stack_around((uintptr_t)run.frame.sp);
    set_readable(&run, (struct range){run.frame.sp, stack.end});

    run.rule = find_rule(&run, run.frame.pc | FRAME_CACHE_EXACT, false);
    while (!LIKELY(run_quickly(&run))) {
        if (step(&run, false))
            continue;
        if (reach == WITHIN_MODULES && returns_outside_modules(run))
            break;
        struct self_walk self = {&registers, native_cpu, reach != EVERYWHERE};
        size_t count = finish(run, &self, addresses);
        *is_whole = self.is_whole;
        return count;
    }
    *is_whole = is_outermost(run.rule);
    return (size_t)(run.next - addresses);
}

NOT_SANITIZED size_t faultline_backtrace(void **addresses, size_t capacity)
{
    bool is_whole;
    return trace(addresses, capacity, EVERYWHERE, &is_whole);
}

NOT_SANITIZED size_t live_walk_by_cfi(void **addresses, size_t capacity, bool *is_whole)
{
    return trace(addresses, capacity, WITHIN_CFI, is_whole);
}

NOT_SANITIZED size_t faultline_addon_backtrace(void **addresses, size_t capacity, bool *is_whole)
{
    for (enum reach reach = WITHIN_MODULES;; reach = EVERYWHERE) {
        size_t count = trace(addresses, capacity, reach, is_whole);
        if (count > 0 || reach == EVERYWHERE)
            return count;
    }
}
