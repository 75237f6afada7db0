#include "analysis/variables/value.h"

#include "analysis/variables/scalar.h"
#include "base/macros.h"

#include <inttypes.h>
#include <string.h>

enum { DIMENSION_LIMIT = 8 };

/* A part of an object, which is `depth` structures or arrays inside its variable. */
struct part {
    const struct object *object;
    uint64_t offset;
    unsigned depth;
};

struct array_shape {
    Dwarf_Die element;
    uint64_t counts[DIMENSION_LIMIT];
    size_t dimension_count;
};

static enum value_state append_part(struct text *text, struct part part, Dwarf_Die *type);

/* Unless the state is known, replaces what was appended from `start` on with its description. */
static enum value_state replace_if_unknown(struct text *text, size_t start, enum value_state state)
{
    static const char *const descriptions[] = {
        [VALUE_OPTIMIZED_OUT] = "<optimized out>",
        [VALUE_NOT_CAPTURED] = "<not captured>",
        [VALUE_UNSUPPORTED] = "<unsupported>",
    };
    if (state != VALUE_KNOWN) {
        text->length = start;
        text_append_string(text, descriptions[state]);
    }
    return state;
}

/* Appends the characters before the first zero, of at most `capacity`. */
static enum value_state append_string(struct text *text, struct part part, uint64_t capacity)
{
    char bytes[VALUE_STRING_LIMIT] = "";
    size_t length = 0;
    bool ended = false;
    for (; length < MIN(capacity, sizeof bytes); length++) {
        enum value_state state = object_read(part.object, part.offset + length, &bytes[length], 1);
        if (state != VALUE_KNOWN && length == 0)
            return state;
        if (state != VALUE_KNOWN || (ended = !bytes[length]))
            break;
    }
    scalar_append_quoted(text, bytes, length, '"');
    text_append_string(text, ended || length == capacity ? "" : "...");
    return VALUE_KNOWN;
}

/* Shows what is pointed to where the report has it. Only a variable's own pointer leads on to more
 * than a string, which keeps linked structures short. */
static void append_target(struct text *text, struct part pointer, uint64_t address, Dwarf_Die *type)
{
    struct object object = object_at(pointer.object->activation, address);
    struct part part = {&object, 0, pointer.depth + 1};
    char buffer[VALUE_TEXT_SIZE];
    struct text target = TEXT_IN(buffer);
    if (scalar_is_character(type) && append_string(&target, part, UINT64_MAX) == VALUE_KNOWN)
        text_format(text, " %s", buffer);
    else if (pointer.depth == 0 && append_part(&target, part, type) == VALUE_KNOWN)
        text_format(text, " -> %s", buffer);
}

static enum value_state append_pointer(struct text *text, struct part part, Dwarf_Die *type)
{
    uint64_t address, size = object_type_size(part.object->activation, type);
    enum value_state state = object_read_integer(part.object, part.offset, size, &address);
    if (state != VALUE_KNOWN)
        return state;
    text_format(text, "0x%" PRIx64, address);
    process_append_symbol(part.object->activation->process, address, text);
    Dwarf_Die target;
    if (address && die_plain_type(type, &target))
        append_target(text, part, address, &target);
    return VALUE_KNOWN;
}

/* Counts from the start of the structure, in the order in which the CPU allots bits. */
static uint64_t bit_field_position(Dwarf_Die *member, Dwarf_Die *type, uint64_t width,
                                   bool big_endian)
{
    Dwarf_Word position = 0, from_top = 0, unit_size = (Dwarf_Word)dwarf_bytesize(type);
    if (die_number(member, DW_AT_data_bit_offset, &position))
        return position;
    die_number(member, DW_AT_data_member_location, &position);
    die_number(member, DW_AT_bit_offset, &from_top);
    die_number(member, DW_AT_byte_size, &unit_size);
    return 8 * position + (big_endian ? from_top : 8 * unit_size - from_top - width);
}

static enum value_state append_bit_field(struct text *text, struct part whole, Dwarf_Die *member,
                                         Dwarf_Die *type, uint64_t width)
{
    bool big_endian = whole.object->activation->process->report->cpu->big_endian;
    uint64_t position = bit_field_position(member, type, width, big_endian), bits;
    if (width == 0 || width > 64)
        return VALUE_UNSUPPORTED;
    uint64_t skipped = position % 8, size = (skipped + width + 7) / 8;
    enum value_state state =
        object_read_integer(whole.object, whole.offset + position / 8, size, &bits);
    if (state == VALUE_KNOWN)
        scalar_append_bits(text, bits >> (big_endian ? 8 * size - skipped - width : skipped),
                           (unsigned)width, type);
    return state;
}

/* Fails for a virtual base class, whose place only the heap or the vtable knows. */
static bool member_offset(Dwarf_Die *member, Dwarf_Word *offset)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    *offset = 0;
    if (!dwarf_attr(member, DW_AT_data_member_location, &attribute))
        return true;
    if (dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1 ||
        operations->atom != DW_OP_plus_uconst)
        return false;
    *offset = operations->number;
    return true;
}

static enum value_state append_member(struct text *text, struct part whole, Dwarf_Die *member)
{
    Dwarf_Die type;
    Dwarf_Word width, offset;
    if (!die_plain_type(member, &type))
        return replace_if_unknown(text, text->length, VALUE_UNSUPPORTED);
    bool is_base = dwarf_tag(member) == DW_TAG_inheritance;
    const char *name = dwarf_diename(is_base ? &type : member);
    if (name)
        text_format(text, is_base ? "<%.*s> = " : "%.*s = ", (int)strcspn(name, is_base ? "<" : ""),
                    name);
    size_t start = text->length;
    if (die_number(member, DW_AT_bit_size, &width))
        return replace_if_unknown(text, start, append_bit_field(text, whole, member, &type, width));
    if (!member_offset(member, &offset))
        return replace_if_unknown(text, start, VALUE_UNSUPPORTED);
    return append_part(text, (struct part){whole.object, whole.offset + offset, whole.depth + 1},
                       &type);
}

static bool holds_data(Dwarf_Die *member, unsigned depth)
{
    Dwarf_Die base;
    if (dwarf_tag(member) == DW_TAG_member)
        return !die_flag(member, DW_AT_declaration);
    if (dwarf_tag(member) != DW_TAG_inheritance || !die_plain_type(member, &base))
        return false;
    if (dwarf_bytesize(&base) != 1 || depth > VALUE_DEPTH_LIMIT)
        return true;
    DIE_FOR_EACH_CHILD (inner, &base) {
        if (holds_data(&inner, depth + 1))
            return true;
    }
    return false;
}

/* Starts an item between braces. Returns false if there is no room for it. */
static bool begin_item(struct text *text, uint64_t index, uint64_t limit)
{
    bool fits = index < limit && text->length < VALUE_LENGTH_LIMIT;
    text_format(text, "%s%s", index ? ", " : "", fits ? "" : "...");
    return fits;
}

static enum value_state append_structure(struct text *text, struct part part, Dwarf_Die *type)
{
    if (die_flag(type, DW_AT_declaration))
        return VALUE_UNSUPPORTED;
    enum value_state best = VALUE_UNSUPPORTED;
    uint64_t count = 0;
    text_append_string(text, "{");
    DIE_FOR_EACH_CHILD (member, type) {
        if (dwarf_tag(&member) == DW_TAG_variant_part)
            return VALUE_UNSUPPORTED;
        if (!holds_data(&member, 0))
            continue;
        if (!begin_item(text, count, part.depth < VALUE_DEPTH_LIMIT ? UINT64_MAX : 0)) {
            best = count ? best : object_read(part.object, part.offset, &(char){0}, 1);
            count++;
            break;
        }
        enum value_state state = append_member(text, part, &member);
        best = MIN(best, state);
        count++;
    }
    text_append_string(text, "}");
    return count ? best : part.object->state;
}

/* A variable-length array's bound is an expression, or the value of a variable. */
static enum value_state read_bound(const struct activation *activation, Dwarf_Attribute *bound,
                                   uint64_t *value)
{
    Dwarf_Die variable, type;
    if (dwarf_formudata(bound, value) == 0)
        return VALUE_KNOWN;
    if (dwarf_formref_die(bound, &variable) && die_plain_type(&variable, &type)) {
        struct object object;
        object_locate(&object, activation, &variable);
        return object_read_integer(&object, 0, object_type_size(activation, &type), value);
    }
    struct expression expression;
    struct operand result = {0};
    enum value_state state = expression_select(&expression, bound, activation);
    if (state == VALUE_KNOWN)
        state = expression_evaluate(&expression, activation, &result);
    *value = result.bits;
    return state;
}

static enum value_state read_shape(struct array_shape *shape, const struct activation *activation,
                                   Dwarf_Die *array)
{
    if (!die_plain_type(array, &shape->element))
        return VALUE_UNSUPPORTED;
    DIE_FOR_EACH_CHILD (dimension, array) {
        Dwarf_Attribute bound;
        bool is_count = dwarf_attr_integrate(&dimension, DW_AT_count, &bound);
        if (shape->dimension_count == DIMENSION_LIMIT ||
            (!is_count && !dwarf_attr_integrate(&dimension, DW_AT_upper_bound, &bound)))
            return VALUE_UNSUPPORTED;
        uint64_t value, first = 0;
        enum value_state state = read_bound(activation, &bound, &value);
        if (state != VALUE_KNOWN)
            return state;
        die_number(&dimension, DW_AT_lower_bound, &first);
        shape->counts[shape->dimension_count++] = is_count ? value : value - first + 1;
    }
    return shape->dimension_count ? VALUE_KNOWN : VALUE_UNSUPPORTED;
}

/* uint8_t holds numbers more often than text. */
static bool is_text(Dwarf_Die *element)
{
    const char *name = dwarf_diename(element);
    return scalar_is_character(element) && name && !strstr(name, "signed");
}

static enum value_state append_elements(struct text *text, struct part part,
                                        struct array_shape *shape, size_t dimension)
{
    if (dimension == shape->dimension_count)
        return append_part(text, part, &shape->element);
    size_t start = text->length;
    uint64_t count = shape->counts[dimension];
    if (dimension + 1 == shape->dimension_count && is_text(&shape->element))
        return replace_if_unknown(text, start, append_string(text, part, count));
    uint64_t stride = object_type_size(part.object->activation, &shape->element);
    for (size_t i = dimension + 1; i < shape->dimension_count; i++)
        stride *= shape->counts[i];
    enum value_state best =
        stride ? object_read(part.object, part.offset, &(char){0}, 1) : VALUE_UNSUPPORTED;
    uint64_t limit = stride && part.depth < VALUE_DEPTH_LIMIT ? VALUE_ELEMENT_LIMIT : 0;
    text_append_string(text, "{");
    for (uint64_t i = 0; i < count && begin_item(text, i, limit); i++) {
        struct part element = {part.object, part.offset + i * stride, part.depth + 1};
        enum value_state state = append_elements(text, element, shape, dimension + 1);
        best = MIN(best, state);
    }
    text_append_string(text, "}");
    return replace_if_unknown(text, start, best);
}

static enum value_state append_array(struct text *text, struct part part, Dwarf_Die *type)
{
    struct array_shape shape = {0};
    enum value_state state = read_shape(&shape, part.object->activation, type);
    return state == VALUE_KNOWN ? append_elements(text, part, &shape, 0) : state;
}

static enum value_state append_by_kind(struct text *text, struct part part, Dwarf_Die *type)
{
    switch (dwarf_tag(type)) {
    case DW_TAG_base_type:
    case DW_TAG_enumeration_type:
        return scalar_append(text, part.object, part.offset, type);
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
    case DW_TAG_unspecified_type:
        return append_pointer(text, part, type);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        return append_structure(text, part, type);
    case DW_TAG_array_type:
        return append_array(text, part, type);
    default:
        return VALUE_UNSUPPORTED;
    }
}

static enum value_state append_part(struct text *text, struct part part, Dwarf_Die *type)
{
    size_t start = text->length;
    return replace_if_unknown(text, start, append_by_kind(text, part, type));
}

enum value_state value_append(struct text *text, const struct activation *activation,
                              Dwarf_Die *variable)
{
    struct object object;
    Dwarf_Die type;
    object_locate(&object, activation, variable);
    if (object.state != VALUE_KNOWN)
        return replace_if_unknown(text, text->length, object.state);
    if (!die_plain_type(variable, &type))
        return replace_if_unknown(text, text->length, VALUE_UNSUPPORTED);
    return append_part(text, (struct part){&object}, &type);
}
