/* The walker, its instruction matchers and the return stack, for every CPU. After a byte that picks
 * the CPU, the input is the registers, the ring and the memory all at once, and that memory is code
 * and stack alike. Only a value's low 16 bits count, so that most of them point into it. */
#include "base/bytes.h"
#include "base/macros.h"
#include "tests/fuzz/fuzz.h"
#include "unwinder/return_ring.h"
#include "unwinder/walk.h"

enum { STEP_LIMIT = 64, TABLE_PLACE = 2 * REGISTER_LIMIT + 32 };

struct input {
    const uint8_t *bytes;
    size_t size;
    const struct walk_target *target;
};

static bool read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct input *input = context;
    if (!bytes_within(address, size, input->size))
        return false;
    memcpy(buffer, input->bytes + address, size);
    return true;
}

static uint64_t short_at(struct input *input, uint64_t address)
{
    uint16_t value = 0;
    read_memory(input, address, &value, sizeof value);
    return value;
}

static enum code_kind classify(void *context, uint64_t address)
{
    const struct input *input = context;
    return address < input->size ? CODE_PRESENT : address % 2 ? CODE_MAYBE : CODE_NONE;
}

static bool find_function(void *context, uint64_t address, struct range *function)
{
    function->start = ALIGN_DOWN(address, 64);
    function->end = function->start + 64;
    return short_at(context, function->start) % 2;
}

static enum step_result step_cfi(void *context, uint64_t address, const struct walk_frame *callee,
                                 struct walk_frame *caller)
{
    struct input *input = context;
    const struct cpu *cpu = input->target->cpu;
    uint64_t rule = short_at(input, ALIGN_DOWN(address, 64));
    uint64_t cfa = callee->registers.value[cpu->sp] + (uint64_t)(int8_t)(rule >> 8);
    registers_set(&caller->registers, cpu->sp, cfa);
    walk_load_register(input->target, cfa - cpu->word_size, &caller->registers, cpu->pc);
    return rule % 4 == 3 ? STEP_CALLER : STEP_NONE;
}

/* ARM's unwind table. The two values after the registers and the ring say where it is. */
static bool find_segment(void *context, uint64_t address, uint32_t type, struct range *segment)
{
    (void)address;
    (void)type;
    segment->start = short_at(context, TABLE_PLACE);
    segment->end = segment->start + short_at(context, TABLE_PLACE + 2);
    return segment->start != 0;
}

static void fill_ring(struct input *input, struct return_ring *ring)
{
    for (uint32_t i = 0; i < 4; i++) {
        uint64_t at = 2 * REGISTER_LIMIT + 8 * i;
        ring->entries[i] = (struct return_entry){short_at(input, at), short_at(input, at + 2),
                                                 short_at(input, at + 4), short_at(input, at + 6),
                                                 i * (uint32_t)sizeof *ring->entries};
    }
    ring->top = ring->entries[2].position;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct walk_accessors accessors = {read_memory, classify, find_function, step_cfi,
                                                    .find_segment = find_segment};
    size_t cpu_count = 0;
    while (cpu_list[cpu_count])
        cpu_count++;
    if (size == 0 || cpu_count == 0)
        return 0;
    struct walk_target target = {cpu_list[bytes[0] % 128 % cpu_count], &accessors};
    struct input input = {bytes + 1, size - 1, &target};
    target.context = &input;

    struct registers registers = {0};
    for (unsigned i = 0; i < target.cpu->register_count; i++)
        registers_set(&registers, i, short_at(&input, 2 * i));
    struct return_ring ring = {0};
    fill_ring(&input, &ring);

    struct walk_cursor cursor;
    walk_begin(&cursor, &target, &registers);
    cursor.return_ring = bytes[0] >= 128 ? &ring : NULL;
    while (cursor.depth < STEP_LIMIT && walk_step(&cursor)) {
    }
    return 0;
}
