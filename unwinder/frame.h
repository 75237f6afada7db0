/* What a walk yields. Stored reports hold these numbers: add to them, but never renumber. */
#ifndef FAULTLINE_UNWINDER_FRAME_H
#define FAULTLINE_UNWINDER_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum frame_trust {
    TRUST_CONTEXT,
    TRUST_CFI,
    TRUST_RETURN_STACK,
    TRUST_FRAME_POINTER,
    TRUST_REGISTER_STACK,
    TRUST_TROLL_VALID,
    TRUST_TROLL_LIKELY,
    TRUST_COUNT
};

enum stop_reason {
    STOP_NOT_WALKED,
    STOP_END_OF_STACK,
    STOP_LOST,         /* no method found a caller */
    STOP_UNREADABLE,   /* the stack's memory is not there */
    STOP_NO_REGISTERS, /* the thread could not be inspected */
    STOP_UNKNOWN_CPU,
    STOP_LIMIT, /* of frames or of time */
    STOP_COUNT
};

enum frame_flag {
    FRAME_EXACT_PC = 1,   /* pc is an instruction that was interrupted, not a return address */
    FRAME_TRAMPOLINE = 2, /* the code through which a signal handler returns */
    FRAME_PLANTED = 4,    /* where a coroutine's first function returns to; no call precedes pc */
    FRAME_THUMB = 8,      /* on 32-bit ARM, the code at pc is Thumb code */
};

struct frame {
    uint64_t pc;
    uint64_t sp; /* 0 if unknown */
    uint8_t trust;
    uint8_t flags;
};

/* A return address on the machine stack that differs from what the call had put there. */
struct overwritten_return {
    bool detected;
    uint32_t frame; /* index of the frame that would have returned to `found` */
    uint64_t expected, found;
};

/* A longer stack keeps this many frames from each of its ends. */
enum { STACK_INNER_FRAMES = 1536, STACK_OUTER_FRAMES = 512 };
enum { STACK_FRAME_LIMIT = STACK_INNER_FRAMES + STACK_OUTER_FRAMES };

struct stack {
    struct frame *frames; /* innermost first */
    uint32_t count;
    uint32_t omitted;    /* frames that were walked but not kept... */
    uint32_t omitted_at; /* ...and the index of the frame that follows them */
    enum stop_reason stop_reason;
    struct overwritten_return overwritten;
};

/* The address whose function and line describe the frame. */
static inline uint64_t frame_lookup_address(const struct frame *frame)
{
    bool follows_call = !(frame->flags & (FRAME_EXACT_PC | FRAME_TRAMPOLINE | FRAME_PLANTED));
    return frame->pc - follows_call;
}

/* The pc as a pointer to code has it, and as a decoder needs it. */
static inline uint64_t frame_code_pointer(const struct frame *frame)
{
    return frame->pc | (frame->flags & FRAME_THUMB ? 1 : 0);
}

const char *frame_trust_name(enum frame_trust trust);
const char *stop_reason_name(enum stop_reason reason);

/* Whether the stack reached its true end and no frame in it was found by trolling. */
bool stack_is_certain(const struct stack *stack);

#endif
