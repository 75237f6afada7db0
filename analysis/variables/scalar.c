#include "analysis/variables/scalar.h"

#include "base/bytes.h"
#include "base/macros.h"

#include <elf.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static Dwarf_Word encoding_of(Dwarf_Die *type)
{
    Dwarf_Word encoding = 0;
    Dwarf_Die underlying;
    if (!die_number(type, DW_AT_encoding, &encoding) && die_plain_type(type, &underlying))
        die_number(&underlying, DW_AT_encoding, &encoding);
    return encoding;
}

bool scalar_is_character(Dwarf_Die *type)
{
    Dwarf_Word encoding = dwarf_tag(type) == DW_TAG_base_type ? encoding_of(type) : 0;
    return dwarf_bytesize(type) == 1 &&
           (encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char ||
            encoding == DW_ATE_UTF);
}

void scalar_append_quoted(struct text *text, const char *bytes, size_t length, char quote)
{
    const char escaped[] = {'\0', '\n', '\r', '\t', '\\', quote};
    const char letters[] = {'0', 'n', 'r', 't', '\\', quote};
    size_t start = 0;
    text_append(text, &quote, 1);
    for (size_t i = 0; i < length; i++) {
        const char *found = memchr(escaped, bytes[i], sizeof escaped);
        if (!found)
            continue;
        text_append_printable(text, bytes + start, i - start);
        text_format(text, "\\%c", letters[found - escaped]);
        start = i + 1;
    }
    text_append_printable(text, bytes + start, length - start);
    text_append(text, &quote, 1);
}

static bool enumerator_value(Dwarf_Die *enumerator, unsigned width, uint64_t *value)
{
    if (!dwarf_diename(enumerator) || !die_number(enumerator, DW_AT_const_value, value))
        return false;
    *value = bits_unsigned(*value, width);
    return true;
}

static bool append_enumerator(struct text *text, int64_t number, Dwarf_Die *type)
{
    unsigned width = 8 * (unsigned)MIN(MAX(dwarf_bytesize(type), 1), 8);
    DIE_FOR_EACH_CHILD (enumerator, type) {
        uint64_t value;
        if (enumerator_value(&enumerator, width, &value) &&
            value == bits_unsigned((uint64_t)number, width)) {
            text_append_string(text, dwarf_diename(&enumerator));
            return true;
        }
    }
    return false;
}

/* Spells a value as "READ | WRITE", if every enumerator is one bit and they make up the value. */
static bool append_flags(struct text *text, uint64_t bits, Dwarf_Die *type)
{
    char buffer[256];
    struct text names = TEXT_IN(buffer);
    DIE_FOR_EACH_CHILD (enumerator, type) {
        uint64_t flag;
        if (!enumerator_value(&enumerator, 64, &flag) || flag & (flag - 1))
            return false;
        if (bits & flag)
            text_format(&names, "%s%s", names.length ? " | " : "", dwarf_diename(&enumerator));
        bits &= ~flag;
    }
    if (bits || !names.length || names.truncated)
        return false;
    text_append_string(text, buffer);
    return true;
}

void scalar_append_bits(struct text *text, uint64_t bits, unsigned width, Dwarf_Die *type)
{
    Dwarf_Word encoding = encoding_of(type);
    bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    bits = is_signed ? (uint64_t)bits_signed(bits, width) : bits_unsigned(bits, width);
    if (dwarf_tag(type) == DW_TAG_enumeration_type &&
        (append_enumerator(text, (int64_t)bits, type) || append_flags(text, bits, type)))
        return;
    if (encoding == DW_ATE_boolean && bits <= 1)
        text_append_string(text, bits ? "true" : "false");
    else if (is_signed)
        text_format(text, "%" PRId64, (int64_t)bits);
    else
        text_format(text, "%" PRIu64, bits);
    if (scalar_is_character(type) && width == 8 && bits >= ' ' && bits <= '~') {
        text_append_string(text, " ");
        scalar_append_quoted(text, &(char){(char)bits}, 1, '\'');
    }
}

static bool round_trips(const char *digits, long double value, uint64_t size)
{
    if (size == sizeof(float))
        return strtof(digits, NULL) == value;
    return size == sizeof(double) ? strtod(digits, NULL) == value : strtold(digits, NULL) == value;
}

/* Uses the fewest digits that still tell the number from its neighbours. */
static void append_real(struct text *text, long double value, uint64_t size)
{
    char digits[64];
    for (int precision = size == sizeof(float) ? FLT_DIG : DBL_DIG; precision <= DECIMAL_DIG;
         precision++) {
        snprintf(digits, sizeof digits, "%.*Lg", precision, value);
        if (round_trips(digits, value, size))
            break;
    }
    text_append_string(text, digits);
}

static enum value_state read_x87(const struct object *object, uint64_t offset, long double *value)
{
    enum { EXPONENT_BIAS = 16383, EXPONENT_MASK = 0x7fff };
    uint8_t bytes[10];
    enum value_state state = object_read(object, offset, bytes, sizeof bytes);
    if (state != VALUE_KNOWN)
        return state;
    uint64_t mantissa = bytes_load(bytes, 8, false), top = bytes_load(bytes + 8, 2, false);
    int exponent = (int)(top & EXPONENT_MASK);
    if (exponent == EXPONENT_MASK)
        *value = mantissa << 1 ? NAN : INFINITY;
    else
        *value = ldexpl((long double)mantissa, MAX(exponent, 1) - EXPONENT_BIAS - 63);
    *value = top > EXPONENT_MASK ? -*value : *value;
    return VALUE_KNOWN;
}

static enum value_state append_float(struct text *text, const struct object *object,
                                     uint64_t offset, uint64_t size, Dwarf_Die *type)
{
    uint16_t machine = object->activation->process->report->cpu->elf_machine;
    const char *name = dwarf_diename(type);
    enum value_state state = VALUE_UNSUPPORTED;
    long double value = 0;
    if (size == sizeof(float) || size == sizeof(double)) {
        union {
            uint64_t bits;
            double value;
        } wide = {0};
        state = object_read_integer(object, offset, size, &wide.bits);
        union {
            uint32_t bits;
            float value;
        } narrow = {(uint32_t)wide.bits};
        value = size == sizeof(float) ? narrow.value : wide.value;
    } else if ((machine == EM_X86_64 || machine == EM_386) && name && strstr(name, "long double")) {
        state = read_x87(object, offset, &value);
    }
    if (state == VALUE_KNOWN)
        append_real(text, value, size);
    return state;
}

static enum value_state append_complex(struct text *text, const struct object *object,
                                       uint64_t offset, uint64_t size, Dwarf_Die *type)
{
    char buffer[128];
    struct text parts = TEXT_IN(buffer);
    enum value_state state = append_float(&parts, object, offset, size / 2, type);
    text_append_string(&parts, " + ");
    if (state == VALUE_KNOWN)
        state = append_float(&parts, object, offset + size / 2, size / 2, type);
    if (state == VALUE_KNOWN)
        text_format(text, "%si", buffer);
    return state;
}

/* In hex, unless it fits in 64 bits. */
static enum value_state append_128_bits(struct text *text, const struct object *object,
                                        uint64_t offset, Dwarf_Die *type)
{
    bool big_endian = object->activation->process->report->cpu->big_endian;
    uint8_t bytes[16];
    enum value_state state = object_read(object, offset, bytes, sizeof bytes);
    if (state != VALUE_KNOWN)
        return state;
    uint64_t low = bytes_load(bytes + (big_endian ? 8 : 0), 8, big_endian);
    uint64_t high = bytes_load(bytes + (big_endian ? 0 : 8), 8, big_endian);
    bool negative = encoding_of(type) == DW_ATE_signed && low >> 63;
    if (high == (negative ? UINT64_MAX : 0))
        scalar_append_bits(text, low, 64, type);
    else
        text_format(text, "0x%" PRIx64 "%016" PRIx64, high, low);
    return VALUE_KNOWN;
}

enum value_state scalar_append(struct text *text, const struct object *object, uint64_t offset,
                               Dwarf_Die *type)
{
    uint64_t size = object_type_size(object->activation, type), bits;
    Dwarf_Word encoding = encoding_of(type);
    if (encoding == DW_ATE_float)
        return append_float(text, object, offset, size, type);
    if (encoding == DW_ATE_complex_float)
        return append_complex(text, object, offset, size, type);
    if (encoding > DW_ATE_unsigned_char && encoding != DW_ATE_UTF)
        return VALUE_UNSUPPORTED; /* decimal, fixed-point and the like */
    if (size == 16)
        return append_128_bits(text, object, offset, type);
    enum value_state state = object_read_integer(object, offset, size, &bits);
    if (state == VALUE_KNOWN)
        scalar_append_bits(text, bits, 8 * (unsigned)size, type);
    return state;
}
