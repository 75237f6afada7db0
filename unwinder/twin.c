#include "unwinder/twin.h"

#include "base/macros.h"
#include "unwinder/rules.h"

void twins_add(struct twins *twins, const struct twin *thread)
{
    const struct stack *stack = thread->stack;
    bool was_slow = false;
    for (uint32_t i = 1; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        if (frame->trust == TRUST_RETURN_STACK || frame->flags & ~FRAME_THUMB)
            return;
        was_slow |= frame->trust != TRUST_CFI;
    }
    bool is_finished = stack->stop_reason == STOP_END_OF_STACK || stack->stop_reason == STOP_LOST;
    if (was_slow && is_finished && thread->stack_top && !stack->omitted)
        twins->walked[twins->count++ % COUNT(twins->walked)] = *thread;
}

/* Whether the other stack, `shift` bytes away, has the caller's pc wherever this one does. */
static bool shares_return(const struct walk_target *target, const struct frame *callee,
                          uint64_t shift, bool *is_on_stack)
{
    const struct frame *caller = callee + 1;
    unsigned size = target->cpu->word_size;
    uint64_t word, wanted = frame_code_pointer(caller);
    for (uint64_t at = caller->sp - size; at >= callee->sp && at < caller->sp; at -= size) {
        if (!walk_read_word(target, at, &word))
            return false;
        if (word != wanted)
            continue;
        if (!walk_read_word(target, at + shift, &word) || word != wanted)
            return false;
        *is_on_stack = true;
        if (target->cpu->rules->link_register == REGISTER_NONE)
            break; /* a call pushes it, so the highest copy is the true one */
    }
    return true;
}

static bool is_twin(const struct walk_target *target, const struct twin *walked,
                    const struct twin *thread, uint64_t shift)
{
    const struct cpu *cpu = target->cpu;
    const struct registers *ours = thread->registers, *theirs = walked->registers;
    unsigned link = cpu->rules->link_register;
    bool has_link = link != REGISTER_NONE;
    /* Equal depths rule out a frame whose size differs, with a dead chain of calls inside it. */
    if (ours->known != theirs->known || ours->value[cpu->pc] != theirs->value[cpu->pc] ||
        thread->stack_top != walked->stack_top + shift ||
        (has_link && ours->value[link] != theirs->value[link]))
        return false;
    const struct stack *stack = walked->stack;
    for (uint32_t i = 0; i + 1 < stack->count; i++) {
        bool is_found =
            i == 0 && has_link && theirs->value[link] == frame_code_pointer(&stack->frames[1]);
        if (!shares_return(target, &stack->frames[i], shift, &is_found) || !is_found)
            return false;
    }
    return true;
}

bool twins_copy(const struct twins *twins, const struct walk_target *target,
                const struct twin *thread, struct frame *frames)
{
    unsigned sp = target->cpu->sp;
    for (size_t i = 0; i < MIN(twins->count, COUNT(twins->walked)); i++) {
        const struct twin *walked = &twins->walked[i];
        uint64_t shift = thread->registers->value[sp] - walked->registers->value[sp];
        if (!is_twin(target, walked, thread, shift))
            continue;
        *thread->stack = *walked->stack;
        thread->stack->frames = frames;
        for (uint32_t n = 0; n < walked->stack->count; n++) {
            frames[n] = walked->stack->frames[n];
            frames[n].sp += shift;
        }
        return true;
    }
    return false;
}
