#include "handler/walk/stack_cache.h"

#include "base/memory.h"

/* Recording costs a few walks, so a program whose stacks never repeat must seldom do it. */
enum { PLACE_BITS = 6, MISSES_PER_RECORDING = 256 };

/* The hashes stand apart, so that a miss writes nothing and reads little that other threads do. */
RARELY_TOUCHED static _Atomic uint32_t hashes[1 << PLACE_BITS];
RARELY_TOUCHED static struct cached_stack stacks[COUNT(hashes)];

static uint32_t hash_of(uint64_t sp, uintptr_t caller)
{
    return (uint32_t)((sp + ((uint64_t)caller << 20)) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static size_t place_of(uint32_t hash)
{
    return hash >> (32 - PLACE_BITS);
}

static bool try_lock(struct cached_stack *stack)
{
    return !atomic_exchange_explicit(&stack->is_busy, true, memory_order_acquire);
}

struct cached_stack *stack_cache_acquire(uint64_t pc, uint64_t sp, uintptr_t caller)
{
    uint32_t hash = hash_of(sp, caller);
    struct cached_stack *stack = &stacks[place_of(hash)];
    if (atomic_load_explicit(&hashes[place_of(hash)], memory_order_relaxed) != hash ||
        !try_lock(stack))
        return NULL;
    if (stack->pc == pc && stack->sp == sp)
        return stack;
    stack_cache_release(stack);
    return NULL;
}

struct cached_stack *stack_cache_count_miss(uint64_t pc, uint64_t sp, uintptr_t caller)
{
    static SAFE_THREAD_LOCAL unsigned misses;
    if (++misses % MISSES_PER_RECORDING != 0)
        return NULL;
    uint32_t hash = hash_of(sp, caller);
    struct cached_stack *stack = &stacks[place_of(hash)];
    if (!try_lock(stack))
        return NULL;
    atomic_store_explicit(&hashes[place_of(hash)], hash, memory_order_relaxed);
    stack->is_whole = false;
    stack->count = 0;
    stack->pc = pc;
    stack->sp = sp;
    stack->steps[0] = (struct stack_step){.fp_slot = -1};
    return stack;
}

/* A step is repeated without asking whether its memory is still mapped, so it must stay within the
 * callee's own frame. A signal frame does not. Nor does a frame pointer that a fiber has inherited
 * from its creator, whose stack may since have gone: that is why a long leap by one is refused. */
static enum stack_step_kind kind_of(cached_rule rule, struct range frame, uint64_t slot)
{
    uint64_t kind = rule_get(rule, RULE_KIND), fp_slot = slot + rule_get_slot(rule, RULE_FP_SLOT);
    if (!range_contains(frame, slot) || !range_contains(frame, fp_slot))
        return STEP_NOT_REPEATABLE;
    if (kind == CACHED_FROM_SP)
        return STEP_BY_SP;
    bool is_record =
        kind == CACHED_FROM_FP && rule_get(rule, RULE_RETURN_OFFSET) == 8 && fp_slot == slot - 8;
    return is_record && range_size(frame) <= MEMORY_PAGE ? STEP_BY_RECORD : STEP_NOT_REPEATABLE;
}

bool stack_cache_add(struct cached_stack *stack, struct cached_frame callee, cached_rule rule,
                     struct cached_frame caller, cached_rule caller_rule, uint64_t module_id)
{
    if (stack->count == STACK_STEP_LIMIT || caller.sp <= callee.sp ||
        caller.sp - stack->sp > INT32_MAX)
        return false;
    uint64_t kind = rule_get(rule, RULE_KIND), offset = rule_get(rule, RULE_RETURN_OFFSET);
    uint64_t slot = (kind == CACHED_FROM_FP ? callee.fp : callee.sp) + offset;
    struct stack_step step = stack->steps[stack->count];
    step.key = caller.pc | (kind == CACHED_SIGNAL ? FRAME_CACHE_EXACT : 0);
    step.slot = (int32_t)(slot - stack->sp);
    step.sp = (int32_t)(caller.sp - stack->sp);
    step.kind = (uint8_t)kind_of(rule, (struct range){callee.sp, caller.sp}, slot);
    if (step.kind != STEP_NOT_REPEATABLE && rule_get(rule, RULE_FP_SLOT) != 0)
        step.fp_slot = step.slot + (int32_t)rule_get_slot(rule, RULE_FP_SLOT);
    step.id_index =
        module_id != step.module_id ? (uint16_t)rule_get(caller_rule, RULE_ID_INDEX) : 0;
    if (step.id_index)
        step.module_id = module_id;
    stack->steps[++stack->count] = step;
    return true;
}

void stack_cache_finish(struct cached_stack *stack)
{
    for (size_t i = stack->count; i-- > 1;) {
        struct stack_step *step = &stack->steps[i];
        if (step->id_index == 0 && step->kind == step[1].kind)
            step->followers = (uint8_t)(step[1].followers + 1);
    }
    stack_cache_release(stack);
}

bool stack_cache_rejoins(const struct cached_stack *stack, size_t count, uint64_t key, uint64_t sp,
                         uint64_t module_id, struct range readable)
{
    if (count >= stack->count)
        return false;
    const struct stack_step *step = &stack->steps[count];
    return step->key == key && stack->sp + (uint64_t)step->sp == sp &&
           (step->module_id == 0 || step->module_id == module_id) && range_contains(readable, sp) &&
           stack->sp + (uint64_t)stack->steps[stack->count].sp <= readable.end;
}
