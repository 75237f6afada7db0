#include "tests/unit/unwinder/synthetic.h"

#include "base/bytes.h"
#include "base/macros.h"
#include "unwinder/arch/x86_64.h"

#include <stdlib.h>

static bool read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct synthetic *process = context;
    if (bytes_within(address - SYNTHETIC_CODE, size, sizeof process->code))
        memcpy(buffer, process->code + (address - SYNTHETIC_CODE), size);
    else if (bytes_within(address - SYNTHETIC_STACK, size, sizeof process->stack))
        memcpy(buffer, (const char *)process->stack + (address - SYNTHETIC_STACK), size);
    else
        return false;
    return true;
}

static enum code_kind classify(void *context, uint64_t address)
{
    const struct synthetic *process = context;
    return address - SYNTHETIC_CODE < sizeof process->code ? CODE_PRESENT : CODE_NONE;
}

static const struct synthetic_function *find(const struct synthetic *process, uint64_t address)
{
    for (size_t i = 0; i < process->cfi_count; i++)
        if (range_contains(process->with_cfi[i].range, address))
            return &process->with_cfi[i];
    return NULL;
}

static bool find_function(void *context, uint64_t address, struct range *range)
{
    const struct synthetic_function *function = find(context, address);
    if (function)
        *range = function->range;
    return function != NULL;
}

static enum step_result step_cfi(void *context, uint64_t address, const struct walk_frame *callee,
                                 struct walk_frame *caller)
{
    const struct synthetic *process = context;
    const struct synthetic_function *function = find(process, address);
    if (!function || function->frame_size == 0)
        return function ? STEP_OUTERMOST : STEP_NONE;
    uint64_t cfa = callee->registers.value[X86_RSP] + (uint64_t)function->frame_size;
    registers_set(&caller->registers, X86_RSP, cfa);
    walk_load_register(&process->target, cfa - 8, &caller->registers, X86_RIP);
    return STEP_CALLER;
}

void synthetic_reset(struct synthetic *process)
{
    static const struct walk_accessors accessors = {read_memory, classify, find_function, step_cfi};
    memset(process, 0, sizeof *process);
    memset(process->code, 0xcc, sizeof process->code);
    process->target = (struct walk_target){&cpu_x86_64, &accessors, process};
    process->code_size = 16;
    process->sp = COUNT(process->stack);
}

uint64_t synthetic_emit(struct synthetic *process, const char *hex)
{
    for (char *end; *hex; hex = end)
        process->code[process->code_size++] = (uint8_t)strtoul(hex, &end, 16);
    return SYNTHETIC_CODE + process->code_size;
}

static uint64_t emit_relative(struct synthetic *process, const char *opcode, uint64_t destination)
{
    uint64_t next = synthetic_emit(process, opcode) + 4;
    bytes_store(process->code + process->code_size, 4, false, destination - next);
    process->code_size += 4;
    return next;
}

uint64_t synthetic_emit_call(struct synthetic *process, uint64_t destination)
{
    return emit_relative(process, "e8", destination);
}

uint64_t synthetic_emit_jump(struct synthetic *process, uint64_t destination)
{
    return emit_relative(process, "e9", destination);
}

void synthetic_add_cfi(struct synthetic *process, uint64_t start, int64_t frame_size)
{
    process->with_cfi[process->cfi_count++] =
        (struct synthetic_function){{start, synthetic_emit(process, "")}, frame_size};
}

uint64_t synthetic_push(struct synthetic *process, uint64_t word, size_t count)
{
    while (count-- > 0)
        bytes_store(&process->stack[--process->sp], 8, false, word);
    return SYNTHETIC_STACK + 8 * process->sp;
}

struct stack synthetic_walk(struct synthetic *process, uint64_t pc)
{
    registers_set(&process->registers, X86_RIP, pc);
    registers_set(&process->registers, X86_RSP, synthetic_push(process, 0, 0));
    struct walk_cursor cursor;
    struct stack stack;
    walk_begin(&cursor, &process->target, &process->registers);
    cursor.return_ring = process->return_ring;
    walk_collect(&cursor, process->frames, &stack);
    return stack;
}
