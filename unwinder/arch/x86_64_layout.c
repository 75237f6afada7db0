#include "unwinder/arch/x86_64_layout.h"

/* What follows each opcode, as in the opcode maps of the Intel manual:
 *   .  nothing        m  ModRM          p  it is a prefix     x  it is invalid
 *   b  1 byte         B  ModRM and b    r  it is REX          v  it is VEX or EVEX
 *   z  2 or 4 bytes   Z  ModRM and z    w  2 bytes            e  3 bytes
 *   d  4 bytes        o  an address     q  2, 4 or 8 bytes
 *   t  ModRM, and b for TEST            T  ModRM, and z for TEST */
/* clang-format off */
static const char plain_forms[] =
    "mmmmbzxxmmmmbzx." "mmmmbzxxmmmmbzxx" "mmmmbzpxmmmmbzpx" "mmmmbzpxmmmmbzpx"
    "rrrrrrrrrrrrrrrr" "................" "xxvmppppzZbB...." "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm" "..........x....." "oooo....bz......" "bbbbbbbbqqqqqqqq"
    "BBw.vvBZe.w..bx." "mmmmxxx.mmmmmmmm" "bbbbbbbbddxb...." "p.pp..tT......mm";
static const char escaped_forms[] =
    "mmmmx.....x.xm.B" "mmmmmmmmmmmmmmmm" "mmmmxxxxmmmmmmmm" "......x.mxBxxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmxxmmmm"
    "dddddddddddddddd" "mmmmmmmmmmmmmmmm" "...mBmxx...mBmmm" "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";
/* clang-format on */

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, LONGEST = 15 };

struct reader {
    const uint8_t *bytes;
    size_t size, at; /* `at` goes on past the size, where every byte reads as 0 */
    uint8_t rex;
    bool short_operand, short_address, segmented;
};

static uint8_t take_byte(struct reader *reader)
{
    size_t at = reader->at++;
    return at < reader->size ? reader->bytes[at] : 0;
}

static int64_t take_signed(struct reader *reader, size_t size)
{
    uint64_t value = 0, sign = size > 0 ? UINT64_C(1) << (8 * size - 1) : 0;
    for (size_t i = 0; i < size; i++)
        value |= (uint64_t)take_byte(reader) << 8 * i;
    return (int64_t)((value ^ sign) - sign);
}

static uint8_t take_prefixes(struct reader *reader)
{
    for (;;) {
        uint8_t byte = take_byte(reader);
        char form = plain_forms[byte];
        if (form != 'p' && form != 'r')
            return byte;
        reader->rex = form == 'r' ? byte : 0;
        reader->short_operand |= byte == 0x66;
        reader->short_address |= byte == 0x67;
        reader->segmented |= byte == 0x64 || byte == 0x65;
    }
}

static char take_vector_opcode(struct reader *reader, uint8_t prefix)
{
    uint8_t first = take_byte(reader);
    unsigned map = prefix == 0xc5 ? 1 : first & 7;
    reader->at += prefix == 0xc5 ? 0 : prefix == 0xc4 ? 1 : 2;
    char form = escaped_forms[take_byte(reader)];
    if (map == 1)
        return form == 'B' || form == '.' ? form : 'm';
    return map == 3 ? 'B' : 'm';
}

/* Returns the opcode's form. */
static char take_opcode(struct reader *reader, struct x86_layout *layout)
{
    uint8_t byte = take_prefixes(reader);
    layout->opcode = byte;
    layout->opcode_register = (uint8_t)((byte & 7) | (reader->rex & REX_B ? 8 : 0));
    if (plain_forms[byte] == 'v') {
        layout->opcode = X86_OTHER_MAP;
        return take_vector_opcode(reader, byte);
    }
    if (byte != 0x0f)
        return plain_forms[byte];
    byte = take_byte(reader);
    layout->opcode = X86_ESCAPED + byte;
    if (byte == 0x38 || byte == 0x3a)
        layout->opcode = X86_OTHER_MAP + take_byte(reader);
    return escaped_forms[byte];
}

static void take_operands(struct reader *reader, struct x86_layout *layout)
{
    enum { USES_SIB = 4, NO_INDEX = 4, NO_BASE = 5 };
    uint8_t modrm = take_byte(reader);
    unsigned mode = modrm >> 6, base = modrm & 7;
    layout->reg = (uint8_t)((modrm >> 3 & 7) | (reader->rex & REX_R ? 8 : 0));
    layout->is_memory = mode != 3;

    bool has_sib = layout->is_memory && base == USES_SIB;
    bool is_complex = layout->is_memory && (reader->segmented || reader->short_address);
    if (has_sib) {
        uint8_t sib = take_byte(reader);
        base = sib & 7;
        is_complex |= (sib >> 3 & 7) != NO_INDEX || (reader->rex & REX_X);
    }
    bool has_base = mode != 0 || base != NO_BASE;
    layout->rm = (uint8_t)(has_base ? base | (reader->rex & REX_B ? 8 : 0) : X86_BASE_RIP);
    if (is_complex || (has_sib && !has_base))
        layout->rm = X86_BASE_COMPLEX;
    layout->displacement = take_signed(reader, mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0);
}

static size_t immediate_size(const struct reader *reader, const struct x86_layout *layout,
                             char form)
{
    size_t full = reader->short_operand && !layout->is_wide ? 2 : 4;
    bool is_test = (layout->reg & 7) < 2;
    /* clang-format off */
    switch (form) {
    case 'b': case 'B': return 1;
    case 'w':           return 2;
    case 'e':           return 3;
    case 'd':           return 4;
    case 'z': case 'Z': return full;
    case 'q':           return layout->is_wide ? 8 : full;
    case 'o':           return reader->short_address ? 4 : 8;
    case 't':           return is_test ? 1 : 0;
    case 'T':           return is_test ? full : 0;
    default:            return 0;
    }
    /* clang-format on */
}

bool x86_64_split(const uint8_t *bytes, size_t size, struct x86_layout *layout)
{
    struct reader reader = {.bytes = bytes, .size = size < LONGEST ? size : LONGEST};
    *layout = (struct x86_layout){0};
    char form = take_opcode(&reader, layout);
    layout->is_wide = reader.rex & REX_W;
    if (form == 'm' || form == 'B' || form == 'Z' || form == 't' || form == 'T')
        take_operands(&reader, layout);
    layout->immediate = take_signed(&reader, immediate_size(&reader, layout, form));
    layout->size = (uint8_t)reader.at;
    return form != 'x' && reader.at <= reader.size;
}
