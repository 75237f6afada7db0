/* The bytes of a variable, wherever the compiler put them. */
#ifndef FAULTLINE_ANALYSIS_VARIABLES_OBJECT_H
#define FAULTLINE_ANALYSIS_VARIABLES_OBJECT_H

#include "analysis/variables/expression.h"

enum { OBJECT_BUFFER_SIZE = 256 };

struct object {
    const struct activation *activation;
    enum value_state state; /* of the whole; parts of a known object can still be missing */
    bool in_memory;
    uint64_t address;
    /* If not in memory: its first bytes, gathered from registers, constants and stack slots. */
    uint8_t bytes[OBJECT_BUFFER_SIZE];
    uint8_t byte_states[OBJECT_BUFFER_SIZE];
};

void object_locate(struct object *object, const struct activation *activation, Dwarf_Die *variable);

static inline struct object object_at(const struct activation *activation, uint64_t address)
{
    return (struct object){activation, VALUE_KNOWN, true, address};
}

enum value_state object_read(const struct object *object, uint64_t offset, void *buffer,
                             size_t size);

/* Reads an unsigned integer of 1 to 8 bytes. */
enum value_state object_read_integer(const struct object *object, uint64_t offset, uint64_t size,
                                     uint64_t *value);

/* The size of a type without typedefs and qualifiers; 0 if unknown. */
uint64_t object_type_size(const struct activation *activation, Dwarf_Die *type);

#endif
