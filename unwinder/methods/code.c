#include "unwinder/methods/code.h"

static bool read_bytes(const struct walk_target *target, uint64_t address, void *bytes, size_t size)
{
    return target->accessors->read(target->context, address, bytes, size);
}

/* Code may end anywhere in a file or a dump, so a read that fails is tried again shorter. */
static void fill_window(const struct walk_target *target, struct code_window *window,
                        uint64_t address)
{
    size_t size = sizeof window->bytes;
    if (!read_bytes(target, address, window->bytes, size)) {
        size = read_bytes(target, address, window->bytes, 1) ? INSTRUCTION_SIZE_LIMIT : 0;
        while (size > 0 && !read_bytes(target, address, window->bytes, size))
            size--;
    }
    window->address = address;
    window->size = size;
}

static bool decode(const struct cpu *cpu, const uint8_t *bytes, size_t size, uint64_t address,
                   struct instruction *instruction)
{
    *instruction = (struct instruction){0};
    return size > 0 && cpu->rules->decode &&
           cpu->rules->decode(cpu, bytes, size, address, instruction);
}

bool code_decode(const struct walk_target *target, struct code_window *window, uint64_t address,
                 struct instruction *instruction)
{
    uint64_t start = cpu_code_address(target->cpu, address);
    if (window->size < INSTRUCTION_SIZE_LIMIT ||
        start - window->address > window->size - INSTRUCTION_SIZE_LIMIT)
        fill_window(target, window, start);
    size_t at = (size_t)(start - window->address);
    return decode(target->cpu, window->bytes + at, window->size - at, address, instruction);
}

unsigned code_count_cases(const struct walk_target *target, const struct instruction *instruction,
                          uint64_t goal, uint64_t *likeliest)
{
    enum { CASE_LIMIT = 1024 };
    uint64_t table_end = UINT64_MAX, destination, end;
    unsigned count = 0;
    for (; count < CASE_LIMIT &&
           (end = target->cpu->rules->read_case(target, instruction, count, &destination)) != 0 &&
           end <= table_end;
         count++) {
        if (destination >= end && destination < table_end)
            table_end = cpu_code_address(target->cpu, destination);
        if (count == 0 || goal - destination < goal - *likeliest)
            *likeliest = destination;
    }
    return count;
}

static void add_call(const struct walk_target *target, const struct effect *destination,
                     struct call_site *site)
{
    uint64_t address = (uint64_t)destination->offset;
    bool is_loaded = destination->kind == EFFECT_LOAD;
    site->indirect |= is_loaded || destination->base != REGISTER_NONE;
    if (destination->base != REGISTER_NONE || site->destination != 0 ||
        (is_loaded && !walk_read_word(target, address, &address)))
        return;
    if (walk_classify(target, address) != CODE_NONE)
        site->destination = address;
}

struct call_site code_call_before(const struct walk_target *target, uint64_t return_address)
{
    enum { LONGEST_CALL = 8 };
    struct call_site site = {0};
    uint64_t end = cpu_code_address(target->cpu, return_address);
    if (end == 0 || walk_classify(target, end - 1) == CODE_NONE)
        return site;

    uint8_t bytes[LONGEST_CALL];
    size_t available = sizeof bytes;
    while (available > 0 &&
           !read_bytes(target, end - available, bytes + sizeof bytes - available, available))
        available--;
    site.unreadable = available == 0 || !target->cpu->rules->decode;

    for (const uint8_t *size = target->cpu->rules->call_sizes; *size != 0; size++) {
        struct instruction call;
        if (*size <= available &&
            decode(target->cpu, bytes + sizeof bytes - *size, *size, return_address - *size,
                   &call) &&
            call.flow == FLOW_CALL && call.size == *size)
            add_call(target, &call.destination, &site);
    }
    return site;
}

static bool runs_straight_to(const struct walk_target *target, uint64_t address,
                             uint64_t return_address)
{
    enum { ENTRY_CODE_LIMIT = 128 };
    if (address == 0 || return_address - address > ENTRY_CODE_LIMIT)
        return false;
    struct code_window window = {0};
    struct instruction instruction = {0};
    while (address < return_address &&
           (instruction.flow == FLOW_NEXT || instruction.flow == FLOW_CALL) &&
           code_decode(target, &window, address, &instruction))
        address += instruction.size;
    return address == return_address && instruction.flow == FLOW_CALL;
}

bool code_returns_to_entry(const struct walk_target *target, uint64_t return_address)
{
    return runs_straight_to(target, target->entry_points[0], return_address) ||
           runs_straight_to(target, target->entry_points[1], return_address);
}
