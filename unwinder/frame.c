#include "unwinder/frame.h"

const char *frame_trust_name(enum frame_trust trust)
{
    static const char *const names[TRUST_COUNT] = {
        [TRUST_CONTEXT] = "context",
        [TRUST_CFI] = "cfi",
        [TRUST_RETURN_STACK] = "return-stack",
        [TRUST_FRAME_POINTER] = "frame-pointer",
        [TRUST_REGISTER_STACK] = "register-stack",
        [TRUST_TROLL_VALID] = "troll-valid",
        [TRUST_TROLL_LIKELY] = "troll-likely",
    };
    return (unsigned)trust < TRUST_COUNT ? names[trust] : "unknown";
}

const char *stop_reason_name(enum stop_reason reason)
{
    static const char *const names[STOP_COUNT] = {
        [STOP_NOT_WALKED] = "not-walked",
        [STOP_END_OF_STACK] = "end-of-stack",
        [STOP_LOST] = "lost",
        [STOP_UNREADABLE] = "unreadable-stack",
        [STOP_NO_REGISTERS] = "no-registers",
        [STOP_UNKNOWN_CPU] = "unknown-cpu",
        [STOP_LIMIT] = "limit",
    };
    return (unsigned)reason < STOP_COUNT ? names[reason] : "unknown";
}

bool stack_is_certain(const struct stack *stack)
{
    for (uint32_t i = 0; i < stack->count; i++)
        if (stack->frames[i].trust >= TRUST_TROLL_VALID)
            return false;
    return stack->stop_reason == STOP_END_OF_STACK;
}
