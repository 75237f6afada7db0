#include "analysis/variables/object.h"

#include "base/bytes.h"
#include "base/macros.h"

static const struct cpu *cpu_of(const struct activation *activation)
{
    return activation->process->report->cpu;
}

uint64_t object_type_size(const struct activation *activation, Dwarf_Die *type)
{
    Dwarf_Word size;
    if (dwarf_tag(type) == DW_TAG_unspecified_type) /* std::nullptr_t */
        return cpu_of(activation)->word_size;
    return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

static void set_bytes(struct object *object, size_t offset, size_t size, const void *bytes,
                      size_t available)
{
    memcpy(object->bytes + offset, bytes, MIN(size, available));
    memset(object->byte_states + offset, VALUE_KNOWN, MIN(size, available));
}

/* A number that is narrower than its piece says nothing of the rest, and is not used. */
static void set_number(struct object *object, size_t offset, size_t size, struct operand number)
{
    if (size == 0 || size > number.size)
        return;
    uint8_t bytes[sizeof number.bits];
    bytes_store(bytes, size, cpu_of(object->activation)->big_endian, number.bits);
    set_bytes(object, offset, size, bytes, size);
}

static bool is_address(const struct expression *location)
{
    Dwarf_Word number;
    uint8_t last = location->count ? location->operations[location->count - 1].atom : 0;
    return last != DW_OP_stack_value && last != DW_OP_implicit_value &&
           !expression_is_register(location, &number);
}

static enum value_state read_piece(struct object *object, size_t offset, size_t size,
                                   struct expression location)
{
    Dwarf_Block block;
    if (location.count == 1 &&
        dwarf_getlocation_implicit_value(&location.attribute, location.operations, &block) == 0) {
        set_bytes(object, offset, size, block.data, (size_t)block.length);
        return VALUE_KNOWN;
    }
    bool in_memory = is_address(&location);
    if (location.count && location.operations[location.count - 1].atom == DW_OP_stack_value)
        location.count--;
    struct operand result;
    enum value_state state = expression_evaluate(&location, object->activation, &result);
    if (state != VALUE_KNOWN)
        return state;
    if (!in_memory)
        set_number(object, offset, size, result);
    else if (process_read(object->activation->process, result.bits, object->bytes + offset, size))
        memset(object->byte_states + offset, VALUE_KNOWN, size);
    else
        return VALUE_NOT_CAPTURED;
    return VALUE_KNOWN;
}

static void add_piece(struct object *object, uint64_t offset, uint64_t size,
                      struct expression location)
{
    if (offset >= OBJECT_BUFFER_SIZE)
        return;
    size = MIN(size, OBJECT_BUFFER_SIZE - offset);
    memset(object->byte_states + offset, VALUE_UNSUPPORTED, (size_t)size);
    enum value_state state = read_piece(object, (size_t)offset, (size_t)size, location);
    if (state != VALUE_KNOWN)
        memset(object->byte_states + offset, (int)state, (size_t)size);
}

/* Returns false if the location is not in pieces. Pieces that split a byte stay optimized out. */
static bool add_pieces(struct object *object, const struct expression *location)
{
    struct expression piece = {location->attribute, location->operations};
    uint64_t bit_offset = 0;
    for (size_t i = 0; i < location->count; i++) {
        Dwarf_Op *op = &location->operations[i];
        if (op->atom != DW_OP_piece && op->atom != DW_OP_bit_piece) {
            piece.count++;
            continue;
        }
        uint64_t bits = op->atom == DW_OP_piece ? 8 * op->number : op->number;
        if (bit_offset % 8 == 0 && bits % 8 == 0 && (op->atom == DW_OP_piece || op->number2 == 0))
            add_piece(object, bit_offset / 8, bits / 8, piece);
        bit_offset += bits;
        piece = (struct expression){location->attribute, op + 1};
    }
    return piece.operations != location->operations;
}

static enum value_state set_constant(struct object *object, Dwarf_Attribute *constant, size_t size)
{
    Dwarf_Block block;
    Dwarf_Word number;
    const char *string = dwarf_formstring(constant);
    if (string)
        set_bytes(object, 0, size, string, strlen(string) + 1);
    else if (dwarf_formblock(constant, &block) == 0)
        set_bytes(object, 0, size, block.data, (size_t)block.length);
    else if (size <= sizeof number && dwarf_formudata(constant, &number) == 0)
        set_number(object, 0, size, (struct operand){number, sizeof number});
    else
        return VALUE_UNSUPPORTED;
    return VALUE_KNOWN;
}

/* A location that is not a list claims to hold throughout its function, though the slot that it
 * names is filled only by the prologue. */
static bool is_set_by_prologue(const struct activation *activation, struct expression *location)
{
    Dwarf_Block block;
    uint8_t first = location->count ? location->operations[0].atom : 0;
    return activation->in_prologue && dwarf_formblock(&location->attribute, &block) == 0 &&
           (first == DW_OP_fbreg || (first >= DW_OP_breg0 && first <= DW_OP_breg31)) &&
           is_address(location);
}

static enum value_state locate(struct object *object, Dwarf_Die *variable, size_t size)
{
    Dwarf_Attribute attribute;
    if (!dwarf_hasattr(variable, DW_AT_location) &&
        dwarf_attr_integrate(variable, DW_AT_const_value, &attribute))
        return set_constant(object, &attribute, size);
    struct expression location;
    enum value_state state = expression_select(
        &location, dwarf_attr_integrate(variable, DW_AT_location, &attribute), object->activation);
    if (state != VALUE_KNOWN)
        return state;
    if (is_set_by_prologue(object->activation, &location))
        return VALUE_OPTIMIZED_OUT;
    if (add_pieces(object, &location))
        return VALUE_KNOWN;
    if (!is_address(&location))
        return read_piece(object, 0, size, location);
    struct operand address = {0};
    state = expression_evaluate(&location, object->activation, &address);
    object->in_memory = true;
    object->address = address.bits;
    return state;
}

void object_locate(struct object *object, const struct activation *activation, Dwarf_Die *variable)
{
    Dwarf_Die type;
    uint64_t size = die_plain_type(variable, &type) ? object_type_size(activation, &type) : 0;
    *object = (struct object){activation};
    memset(object->byte_states, VALUE_OPTIMIZED_OUT, sizeof object->byte_states);
    object->state = locate(object, variable, (size_t)MIN(size, OBJECT_BUFFER_SIZE));
}

enum value_state object_read(const struct object *object, uint64_t offset, void *buffer,
                             size_t size)
{
    if (object->state != VALUE_KNOWN)
        return object->state;
    if (object->in_memory)
        return process_read(object->activation->process, object->address + offset, buffer, size)
                   ? VALUE_KNOWN
                   : VALUE_NOT_CAPTURED;
    if (!bytes_within(offset, size, OBJECT_BUFFER_SIZE))
        return VALUE_UNSUPPORTED;
    for (size_t i = 0; i < size; i++) {
        if (object->byte_states[offset + i] != VALUE_KNOWN)
            return object->byte_states[offset + i];
    }
    memcpy(buffer, object->bytes + offset, size);
    return VALUE_KNOWN;
}

enum value_state object_read_integer(const struct object *object, uint64_t offset, uint64_t size,
                                     uint64_t *value)
{
    uint8_t bytes[sizeof *value];
    if (size == 0 || size > sizeof bytes)
        return VALUE_UNSUPPORTED;
    enum value_state state = object_read(object, offset, bytes, (size_t)size);
    if (state == VALUE_KNOWN)
        *value = bytes_load(bytes, (size_t)size, cpu_of(object->activation)->big_endian);
    return state;
}
