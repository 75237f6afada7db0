#include "unwinder/arch/arm_data.h"

#include "base/bytes.h"
#include "base/macros.h"
#include "unwinder/arch/arm_effects.h"

uint64_t arm_read_case(const struct walk_target *target, const struct instruction *instruction,
                       unsigned index, uint64_t *destination)
{
    enum { BRANCH_OPCODE = 0xea, LARGEST_FUNCTION = 1 << 20 };
    enum case_format format = instruction->case_format;
    unsigned size = format == CASE_BYTE ? 1 : format == CASE_HALFWORD ? 2 : 4;
    uint64_t start = (uint64_t)instruction->destination.offset;
    uint64_t table = cpu_code_address(target->cpu, start), entry = table + (uint64_t)index * size;
    uint8_t bytes[4];
    if (!target->accessors->read(target->context, entry, bytes, size))
        return 0;
    uint64_t value = bytes_load(bytes, size, false);
    *destination = format == CASE_INSTRUCTION ? entry
                   : format == CASE_ADDRESS   ? value
                   : format == CASE_OFFSET    ? (uint32_t)(table + value)
                                              : start + 2 * value;
    bool is_entry = format == CASE_INSTRUCTION ? bytes[3] == BRANCH_OPCODE
                                               : value != 0 && (*destination - start) % 2 == 0 &&
                                                     *destination - table + LARGEST_FUNCTION <
                                                         2 * (uint64_t)LARGEST_FUNCTION;
    return is_entry ? entry + size : 0;
}

/* How far beyond its pc an instruction loads a literal, or -1. Its first byte is the lowest. */
static int64_t literal_distance(uint32_t code, bool is_thumb)
{
    if (is_thumb && bits(code, 15, 11) == 9)
        return 4 * (int64_t)bits(code, 7, 0);
    if (is_thumb)
        code = code << 16 | code >> 16;
    if (is_thumb ? bits(code, 31, 16) == 0xf8df : bits(code, 27, 16) == 0x59f)
        return bits(code, 11, 0);
    return (code & 0x0fbf0e00) == 0x0d9f0a00 ? 4 * (int64_t)bits(code, 7, 0) : -1; /* vldr */
}

static bool is_loaded(const struct walk_target *target, uint64_t literal, bool is_thumb)
{
    enum { REACH = 4096, CHUNK = 64 };
    uint8_t bytes[CHUNK + 4] = {0};
    for (uint64_t end = literal; end + REACH > literal;) {
        uint64_t start = ALIGN_DOWN(end - 1, CHUNK);
        if (!target->accessors->read(target->context, start, bytes, (size_t)(end - start) + 4))
            return false;
        for (uint64_t at = start; at < end; at += is_thumb ? 2 : 4) {
            uint32_t code = (uint32_t)bytes_load(bytes + (at - start), 4, false);
            uint64_t pc = is_thumb ? ALIGN_DOWN(at + 4, 4) : at + 8;
            if (pc + (uint64_t)literal_distance(code, is_thumb) == literal)
                return true;
        }
        end = start;
    }
    return false;
}

/* Nearly every literal is an address or a distance, and so is small. Few instructions are, and for
 * those no earlier instruction loads the word. */
bool arm_is_literal_pool(const struct walk_target *target, uint64_t address)
{
    enum { NOP = 0xbf00, LARGEST_LITERAL = 1 << 26 };
    static const uint32_t wide_nop = 0x8000f3af, a32_nop = 0xe320f000;
    uint64_t start = cpu_code_address(target->cpu, address);
    uint8_t bytes[10];
    size_t at = start % 4;
    if (!target->accessors->read(target->context, start, bytes, sizeof bytes) || at % 2 != 0 ||
        (at == 2 && bytes_load(bytes, 2, false) != NOP))
        return false;
    uint32_t word = (uint32_t)bytes_load(bytes + at, 4, false);
    if (word == wide_nop || word == a32_nop)
        word = (uint32_t)bytes_load(bytes + (at += 4), 4, false);
    return word + LARGEST_LITERAL < 2 * LARGEST_LITERAL &&
           is_loaded(target, start + at, address & ARM_THUMB_BIT);
}
