/* faultline_backtrace(). It takes what it can from the stack cache, and then runs through the frame
 * cache for as long as that knows every frame. It leaves the rest of the stack to the full walker,
 * which adds to the frame cache. */
#include "base/macros.h"
#include "handler/arch/native.h"
#include "handler/walk/live_process.h"
#include "handler/walk/live_walk.h"
#include "handler/walk/loaded_modules.h"
#include "handler/walk/spare_stack.h"
#include "handler/walk/stack_cache.h"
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

/* ---- The run through the frame cache ---- */

struct run {
    struct cached_frame frame; /* the last that was stored, or at first faultline_backtrace()'s */
    cached_rule rule;          /* of that frame */
    bool is_exact;
    uint64_t module_id;
    uint64_t readable, readable_span; /* a word can be read at the first, and this far above it */
    void **first, **next, **end;
};

ALWAYS_INLINE void set_readable(struct run *run, struct range range)
{
    run->readable = range.start;
    run->readable_span = range_size(range) - sizeof(uint64_t);
}

NOT_SANITIZED ALWAYS_INLINE uint64_t word_at(uint64_t address)
{
    typedef uint64_t __attribute__((may_alias, aligned(1))) any_word;
    return *(const any_word *)(uintptr_t)address;
}

/* As the rules do, but without a call. */
ALWAYS_INLINE uint64_t strip_address(uint64_t address)
{
#ifdef __aarch64__
    address &= (UINT64_C(1) << 48) - 1;
#endif
    return address;
}

NOT_SANITIZED ALWAYS_INLINE bool read_known(void *context, uint64_t address, uint64_t *value)
{
    const struct run *run = context;
    if (!LIKELY(address - run->readable <= run->readable_span))
        return false;
    *value = word_at(address);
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
    caller->pc = strip_address(caller->pc);
    return true;
}

/* Stores the caller's pc if it is in the cache, which proves that it is a return address. A quick
 * step calls no function, and so gives up on whatever is unusual. */
NOT_SANITIZED ALWAYS_INLINE bool try_step(struct run *run, bool is_quick)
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

NOT_SANITIZED __attribute__((noinline)) static bool step(struct run *run)
{
    return try_step(run, false);
}

/* Returns whether the backtrace is complete. It works on a copy, which can stay in registers. */
NOT_SANITIZED __attribute__((noinline)) static bool run_quickly(struct run *run)
{
    struct run copy = *run;
    while (copy.next != copy.end && LIKELY(try_step(&copy, true))) {
    }
    run->is_exact &= copy.next == run->next;
    run->frame = copy.frame;
    run->rule = copy.rule;
    run->next = copy.next;
    return copy.next == copy.end || is_outermost(copy.rule);
}

ALWAYS_INLINE void start_run(struct run *run, const struct registers *registers, void **addresses,
                             size_t capacity)
{
    const uint64_t *value = registers->value;
    run->frame = (struct cached_frame){value[native_cpu->pc], value[native_cpu->sp],
                                       value[native_cpu->rules->frame_pointer]};
    run->is_exact = true;
    run->module_id = 0;
    run->first = run->next = addresses;
    run->end = addresses + MIN(capacity, BACKTRACE_LIMIT);
}

ALWAYS_INLINE size_t count_of(const struct run *run)
{
    return (size_t)(run->next - run->first);
}

ALWAYS_INLINE uint64_t key_of(const struct run *run)
{
    return run->frame.pc | (run->is_exact ? FRAME_CACHE_EXACT : 0);
}

/* Fills in the rest of what step() needs. `sp` is that of the walk's start. */
ALWAYS_INLINE void prepare_to_step(struct run *run, uint64_t sp)
{
    struct range stack = thread_stack_known();
    if (!range_contains(stack, sp))
        stack = thread_stack_around((uintptr_t)sp);
    set_readable(run, (struct range){sp, stack.end});
    run->rule = find_rule(run, key_of(run), false);
}

/* ---- The run through the stack cache ---- */

NOT_SANITIZED __attribute__((noinline)) static void
record(struct cached_stack *stack, const struct registers *registers, size_t capacity)
{
    void *unused;
    struct run run;
    start_run(&run, registers, &unused, 1);
    prepare_to_step(&run, run.frame.sp);
    for (; stack->count < capacity; run.next = &unused) {
        struct cached_frame callee = run.frame;
        cached_rule rule = run.rule;
        if (!step(&run) ||
            !stack_cache_add(stack, callee, rule, run.frame, run.rule, run.module_id))
            return;
        stack->is_whole = is_outermost(run.rule);
    }
}

/* The frame pointer after a step. The run has that of its own frame, which may have been saved in
 * another place than the stack knows. */
NOT_SANITIZED ALWAYS_INLINE uint64_t fp_after(const struct run *run, uint64_t base,
                                              const struct stack_step *last)
{
    uint64_t saved_at = base + (uint64_t)last->fp_slot;
    return LIKELY(saved_at >= run->frame.sp) ? word_at(saved_at) : run->frame.fp;
}

/* Takes up to `count` steps of one kind, and returns how many. */
NOT_SANITIZED ALWAYS_INLINE size_t repeat_alike(enum stack_step_kind kind,
                                                const struct stack_step *step, size_t count,
                                                uint64_t base, uint64_t fp, void **addresses)
{
    void **next = addresses, **end = addresses + count;
#pragma GCC unroll 4
    for (; next < end; next++, step++) {
        uint64_t slot = base + (uint64_t)step->slot;
        if (kind == STEP_BY_RECORD && !LIKELY(fp + 8 == slot))
            break;
        uint64_t pc = strip_address(word_at(slot));
        if (!LIKELY(pc == step->key))
            break;
        if (kind == STEP_BY_RECORD)
            fp = word_at(slot - 8);
        *next = (void *)(uintptr_t)pc;
    }
    return (size_t)(next - addresses);
}

ALWAYS_INLINE bool module_is_same(struct run *run, const struct stack_step *step)
{
    if (LIKELY(step->id_index == 0))
        return true;
    run->module_id = loaded_modules_read_id(step->key, step->id_index);
    return run->module_id == step->module_id;
}

/* Repeats the stack's steps from the run's frame on, while they still hold.
 *
 * It does not ask whether their memory is mapped. It was when they were recorded, and each step
 * reads only the frame of a function to which the one below is seen to return, at the same address
 * as then. That frame is in use, also on a fiber. */
NOT_SANITIZED ALWAYS_INLINE void repeat(struct run *run, const struct cached_stack *stack)
{
    const uint64_t base = stack->sp;
    const struct stack_step *first = &stack->steps[1 + count_of(run)], *at = first;
    void **next = run->next, **end = MIN(run->end, run->first + stack->count);
    while (next < end && at->kind != STEP_NOT_REPEATABLE) {
        size_t count = MIN(1U + at->followers, (size_t)(end - next));
        size_t done = at->kind == STEP_BY_SP ? repeat_alike(STEP_BY_SP, at, count, base, 0, next)
                                             : repeat_alike(STEP_BY_RECORD, at, count, base,
                                                            fp_after(run, base, at - 1), next);
        if (done == count && !module_is_same(run, &at[done - 1]))
            done--;
        at += done;
        next += done;
        if (done < count)
            break;
    }
    if (at == first)
        return;
    run->frame =
        (struct cached_frame){at[-1].key, base + (uint64_t)at[-1].sp, fp_after(run, base, at - 1)};
    run->is_exact = false;
    run->next = next;
}

/* Steps past a signal frame, or past a call from another line of the same function. A stack that
 * has differed proves nothing about what is mapped, so only the thread's own is rejoined. */
NOT_SANITIZED __attribute__((noinline)) static bool rejoin(struct run *run,
                                                           const struct cached_stack *stack)
{
    enum { DETOUR_LIMIT = 4 };
    prepare_to_step(run, stack->sp);
    for (int i = 0; i < DETOUR_LIMIT && run->next != run->end && step(run); i++)
        if (stack_cache_rejoins(stack, count_of(run), key_of(run), run->frame.sp, run->module_id,
                                thread_stack_known()))
            return true;
    return false;
}

/* Returns whether the backtrace is complete. If not, the run is ready for step(). */
NOT_SANITIZED ALWAYS_INLINE bool follow(struct run *run, const struct cached_stack *stack,
                                        bool *is_whole)
{
    do {
        repeat(run, stack);
        *is_whole = stack->is_whole && count_of(run) == stack->count;
        if (LIKELY(*is_whole || run->next == run->end))
            return true;
    } while (rejoin(run, stack));
    return false;
}

/* ---- The rest of the stack ---- */

struct unfinished {
    struct run *run;
    struct self_walk self;
};

/* Goes on with the full walker from where the run has stopped or, if that fails, from the start. */
static void walk_the_rest(void *argument)
{
    struct unfinished *walk = argument;
    struct run *run = walk->run;
    uint64_t pcs[1 + BACKTRACE_LIMIT];
    struct walk_frame start = {.flags = run->is_exact ? FRAME_EXACT_PC : 0};
    registers_set(&start.registers, native_cpu->pc, run->frame.pc);
    registers_set(&start.registers, native_cpu->sp, run->frame.sp);
    registers_set(&start.registers, native_cpu->rules->frame_pointer, run->frame.fp);
    size_t room = (size_t)(run->end - run->next);
    size_t count = count_of(run) ? walk_from(&walk->self, &start, true, pcs, 1 + room) : 0;
    if (count == 0) {
        run->next = run->first;
        count = walk_all(&walk->self, pcs, 1 + (size_t)(run->end - run->first));
    }
    for (size_t i = 1; i < count; i++)
        *run->next++ = (void *)(uintptr_t)pcs[i];
}

enum reach {
    WITHIN_MODULES, /* it spares the full walker a JIT's code, at which that would stop too */
    WITHIN_CFI,     /* it also passes a signal trampoline that is in no module */
    EVERYWHERE,
};

NOT_SANITIZED __attribute__((noinline)) static bool returns_outside_modules(struct run *run)
{
    struct cached_frame caller;
    struct cfi_module module;
    return find_caller(run, &caller, false) && !loaded_modules_find(caller.pc, &module);
}

/* Goes on frame by frame. Returns whether it has reached the outermost one. */
ALWAYS_INLINE bool run_to_end(struct run *run, const struct registers *registers, enum reach reach)
{
    while (!LIKELY(run_quickly(run))) {
        if (step(run))
            continue;
        if (reach == WITHIN_MODULES && returns_outside_modules(run))
            break;
        struct unfinished walk = {run, {registers, native_cpu, reach != EVERYWHERE}};
        spare_stack_call(walk_the_rest, &walk);
        return walk.self.is_whole;
    }
    return is_outermost(run->rule);
}

/* ---- The entries ---- */

NOT_SANITIZED __attribute__((noinline)) static size_t trace(const struct registers *registers,
                                                            uintptr_t caller, void **addresses,
                                                            size_t capacity, enum reach reach,
                                                            bool *is_whole)
{
    struct run run;
    start_run(&run, registers, addresses, capacity);
    const uint64_t pc = run.frame.pc, sp = run.frame.sp;
    struct cached_stack *stack = stack_cache_acquire(pc, sp, caller);
    if (stack) {
        bool is_done = follow(&run, stack, is_whole);
        stack_cache_release(stack);
        if (is_done)
            return count_of(&run);
    } else {
        prepare_to_step(&run, sp);
    }
    *is_whole = run_to_end(&run, registers, reach);
    stack = stack_cache_count_miss(pc, sp, caller);
    if (stack) {
        record(stack, registers, count_of(&run));
        stack_cache_finish(stack);
    }
    return count_of(&run);
}

/* It must be inlined, since the first frame that it leaves out is its own. */
NOT_SANITIZED ALWAYS_INLINE size_t trace_caller(void **addresses, size_t capacity, enum reach reach,
                                                bool *is_whole)
{
    struct registers registers;
    native_current_registers(&registers);
    return trace(&registers, (uintptr_t)__builtin_return_address(0), addresses, capacity, reach,
                 is_whole);
}

NOT_SANITIZED size_t faultline_backtrace(void **addresses, size_t capacity)
{
    bool is_whole;
    return trace_caller(addresses, capacity, EVERYWHERE, &is_whole);
}

NOT_SANITIZED size_t live_walk_by_cfi(void **addresses, size_t capacity, bool *is_whole)
{
    return trace_caller(addresses, capacity, WITHIN_CFI, is_whole);
}

NOT_SANITIZED size_t faultline_addon_backtrace(void **addresses, size_t capacity, bool *is_whole)
{
    size_t count = trace_caller(addresses, capacity, WITHIN_MODULES, is_whole);
    return count > 0 ? count : trace_caller(addresses, capacity, EVERYWHERE, is_whole);
}
