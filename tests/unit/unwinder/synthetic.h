/* A made-up x86-64 process: a page of code, a stack, and CFI for chosen functions. */
#ifndef FAULTLINE_TESTS_UNIT_UNWINDER_SYNTHETIC_H
#define FAULTLINE_TESTS_UNIT_UNWINDER_SYNTHETIC_H

#include "unwinder/walk.h"

enum { SYNTHETIC_CODE = 0x400000, SYNTHETIC_STACK = 0x7000000, SYNTHETIC_FUNCTIONS = 16 };

struct synthetic_function {
    struct range range;
    int64_t frame_size; /* that its CFI claims, with the return address; 0 for the outermost */
};

struct synthetic {
    struct walk_target target;
    uint8_t code[4096];
    size_t code_size;
    uint64_t stack[16384];
    size_t sp; /* index of the newest word */
    struct synthetic_function with_cfi[SYNTHETIC_FUNCTIONS];
    size_t cfi_count;
    struct registers registers; /* beside pc and sp */
    const struct return_ring *return_ring;
    struct frame frames[STACK_FRAME_LIMIT];
};

void synthetic_reset(struct synthetic *process);

/* These append code and return the address after it. */
uint64_t synthetic_emit(struct synthetic *process, const char *hex);
uint64_t synthetic_emit_call(struct synthetic *process, uint64_t destination);
uint64_t synthetic_emit_jump(struct synthetic *process, uint64_t destination);

/* Describes the code from `start` to here. */
void synthetic_add_cfi(struct synthetic *process, uint64_t start, int64_t frame_size);

/* Returns the new sp. */
uint64_t synthetic_push(struct synthetic *process, uint64_t word, size_t count);

struct stack synthetic_walk(struct synthetic *process, uint64_t pc);

#endif
