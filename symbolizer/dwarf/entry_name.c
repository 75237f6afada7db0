#include "symbolizer/dwarf/entry_name.h"

#include "symbolizer/demangle.h"

#include <dwarf.h>

enum { REFERENCE_LIMIT = 16 };

struct reading {
    struct entry_names names;
    Dwarf_Attribute reference;
};

static int read_attribute(Dwarf_Attribute *attribute, void *opaque)
{
    struct reading *reading = opaque;
    switch (attribute->code) {
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
        reading->names.linkage = dwarf_formstring(attribute);
        return is_mangled(reading->names.linkage) ? DWARF_CB_ABORT : DWARF_CB_OK;
    case DW_AT_name:
        if (!reading->names.plain)
            reading->names.plain = dwarf_formstring(attribute);
        break;
    case DW_AT_abstract_origin:
    case DW_AT_specification:
        reading->reference = *attribute;
        break;
    default:
        break;
    }
    return DWARF_CB_OK;
}

struct entry_names entry_names_read(const struct unit *unit, Dwarf_Die entry)
{
    struct reading reading = {0};
    for (unsigned followed = 0; followed < REFERENCE_LIMIT; followed++) {
        reading.reference.code = 0;
        dwarf_getattrs(&entry, read_attribute, &reading, 0);
        if (is_mangled(reading.names.linkage) || !reading.reference.code ||
            !unit_follow(unit, &entry, &reading.reference))
            break;
    }
    return reading.names;
}
