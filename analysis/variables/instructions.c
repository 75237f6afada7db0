#include "analysis/variables/instructions.h"

#include "base/macros.h"

#include <stdlib.h>
#include <string.h>

enum { SHOWN_BEFORE = 5, SHOWN_AFTER = 2, INSTRUCTION_SIZE_LIMIT = 15 };
#define DECODING_DISTANCE_LIMIT (64 * KIB)

struct disassembly {
    struct inspection *inspection;
    const struct process *process;
    const struct walk_target *target;
    const struct disassembler *disassembler;
    uint64_t mode; /* the CPU's mode bit, for the frame that is shown */
};

static bool decode(const struct disassembly *disassembly, uint64_t address, cs_insn *instruction)
{
    uint8_t bytes[INSTRUCTION_SIZE_LIMIT];
    size_t size = process_read_some(disassembly->process, address, bytes, sizeof bytes);
    return size && disassembler_decode(disassembly->disassembler, bytes, size,
                                       address | disassembly->mode, instruction);
}

static void add_line(struct disassembly *disassembly, uint64_t address, const uint8_t *bytes,
                     size_t size, const char *text, bool is_current)
{
    struct arena *arena = disassembly->process->arena;
    char buffer[2 * INSTRUCTION_SIZE_LIMIT + 1];
    struct text hex = TEXT_IN(buffer);
    text_append_hex(&hex, bytes, size);
    struct inspected_instruction *added = ARENA_APPEND(arena, disassembly->inspection->instructions,
                                                       disassembly->inspection->instruction_count);
    if (added)
        *added = (struct inspected_instruction){address, arena_copy(arena, hex.bytes, hex.length),
                                                arena_copy(arena, text, strlen(text)), is_current};
}

/* A branch's target is its last operand. */
static void append_target_name(const struct disassembly *disassembly, const char *operands,
                               struct text *text)
{
    const char *last = strrchr(operands, ' ');
    last = last ? last + 1 : operands;
    char *end;
    uint64_t address = strtoull(last + (*last == '#'), &end, 0);
    if (!*end)
        process_append_symbol(disassembly->process, address, text);
}

/* Returns the instruction's size, or 0 if there is none. */
static size_t add_instruction(struct disassembly *disassembly, uint64_t address, bool is_current)
{
    cs_insn instruction;
    if (!decode(disassembly, address, &instruction))
        return 0;
    char buffer[512];
    struct text text = TEXT_IN(buffer);
    text_format(&text, "%s%s%s", instruction.mnemonic, *instruction.op_str ? " " : "",
                instruction.op_str);
    append_target_name(disassembly, instruction.op_str, &text);
    add_line(disassembly, address, instruction.bytes, instruction.size, buffer, is_current);
    return instruction.size;
}

static bool find_function(const struct disassembly *disassembly, uint64_t address,
                          struct range *function)
{
    return disassembly->target->accessors->find_function(disassembly->target->context, address,
                                                         function);
}

/* An address at or before `end` at which an instruction certainly begins. */
static uint64_t find_decoding_start(const struct disassembly *disassembly, uint64_t inside,
                                    uint64_t end)
{
    struct range function;
    bool known = find_function(disassembly, inside, &function);
    uint64_t fixed = end - (uint64_t)SHOWN_BEFORE * disassembly->disassembler->fixed_size;
    if (fixed != end)
        return known ? MAX(fixed, function.start) : fixed;
    return known && end - function.start <= DECODING_DISTANCE_LIMIT ? function.start : end;
}

/* Instructions that vary in size cannot be decoded backwards, so these are shown only if decoding
 * from the function's start arrives exactly at `end`. */
static void add_preceding(struct disassembly *disassembly, const struct frame *frame)
{
    uint64_t starts[SHOWN_BEFORE];
    disassembly->mode = frame_code_pointer(frame) - frame->pc;
    uint64_t address = find_decoding_start(disassembly, frame_lookup_address(frame), frame->pc);
    size_t count = 0;
    for (cs_insn instruction; address < frame->pc && decode(disassembly, address, &instruction);
         address += instruction.size)
        starts[count++ % SHOWN_BEFORE] = address;
    bool is_return_address = frame_lookup_address(frame) != frame->pc;
    for (size_t i = count - MIN(count, SHOWN_BEFORE); address == frame->pc && i < count; i++)
        add_instruction(disassembly, starts[i % SHOWN_BEFORE], is_return_address && i == count - 1);
}

static void add_following(struct disassembly *disassembly, uint64_t pc)
{
    enum { UNDECODED_SIZE = 4 };
    size_t size = add_instruction(disassembly, pc, true);
    uint8_t bytes[INSTRUCTION_SIZE_LIMIT];
    size_t available = size ? 0 : process_read_some(disassembly->process, pc, bytes, sizeof bytes);
    if (available)
        add_line(disassembly, pc, bytes, MIN(available, UNDECODED_SIZE), "(not decodable)", true);
    struct range function;
    uint64_t end = find_function(disassembly, pc, &function) ? function.end : UINT64_MAX;
    for (int i = 0; size && i < SHOWN_AFTER && pc + size < end; i++)
        size = add_instruction(disassembly, pc += size, false);
}

/* Decoding from the start of a long function takes milliseconds, so threads share the lines. */
static void add_surrounding(struct disassembly *disassembly, const struct frame *frame)
{
    const struct process *process = disassembly->process;
    struct inspection *inspection = disassembly->inspection;
    bool is_exact_pc = frame_lookup_address(frame) == frame->pc;
    const void **known =
        is_exact_pc ? table_place(&process->cache->disassemblies, frame->pc) : NULL;
    const struct inspection *earlier = known ? *known : NULL;
    if (earlier) {
        inspection->instructions = earlier->instructions;
        inspection->instruction_count = earlier->instruction_count;
        return;
    }
    add_preceding(disassembly, frame);
    add_following(disassembly, frame->pc);
    if (known)
        *known = arena_copy(process->arena, inspection, sizeof *inspection);
}

static const char *disassemble_stack(struct disassembly *disassembly, const struct stack *stack)
{
    const struct walk_target *target = disassembly->target;
    if (target->accessors->classify(target->context, stack->frames[0].pc) == CODE_NONE) {
        if (stack->count > 1)
            add_preceding(disassembly, &stack->frames[1]);
        return "the program counter is not in code";
    }
    add_surrounding(disassembly, &stack->frames[0]);
    return "the code is neither in the report nor in a file at hand";
}

void instructions_inspect(struct inspection *inspection, const struct process *process,
                          const struct walk_target *target, const struct disassembler *disassembler,
                          const struct stack *stack)
{
    struct disassembly disassembly = {inspection, process, target, disassembler};
    const char *reason = stack->count ? disassemble_stack(&disassembly, stack)
                                      : "the thread's registers are unknown";
    inspection->no_instructions_reason = inspection->instruction_count ? NULL : reason;
}
