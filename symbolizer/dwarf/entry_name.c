#include "symbolizer/dwarf/entry_name.h"

#include "base/bytes.h"
#include "base/sort.h"
#include "symbolizer/demangle.h"
#include "symbolizer/dwarf/die.h"
#include "symbolizer/names/short_name.h"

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

/* libdw looks for the target of DW_FORM_ref_sup4 in the entry's own file, not the shared one. */
static bool follow_reference(Dwarf_Attribute *reference, Dwarf_Die *target)
{
    if (reference->form != DW_FORM_ref_sup4)
        return dwarf_formref_die(reference, target) != NULL;
    Dwarf *dwarf = dwarf_cu_getdwarf(reference->cu);
    bool big_endian = elf_getident(dwarf_getelf(dwarf), NULL)[EI_DATA] == ELFDATA2MSB;
    return dwarf_offdie(dwarf_getalt(dwarf), bytes_load(reference->valp, 4, big_endian), target);
}

void entry_find_origin(Dwarf_Die *entry)
{
    Dwarf_Attribute reference;
    Dwarf_Die origin;
    if (dwarf_attr(entry, DW_AT_abstract_origin, &reference) &&
        follow_reference(&reference, &origin))
        *entry = origin;
}

struct entry_names entry_names_read(Dwarf_Die entry)
{
    struct reading reading = {0};
    for (unsigned followed = 0; followed < REFERENCE_LIMIT; followed++) {
        reading.reference.code = 0;
        reading.names.declaration = entry;
        dwarf_getattrs(&entry, read_attribute, &reading, 0);
        if (is_mangled(reading.names.linkage) || !reading.reference.code ||
            !follow_reference(&reading.reference, &entry))
            break;
    }
    return reading.names;
}

struct children {
    Dwarf_Die *entries;
    size_t count;
};

static const struct children *children_of(struct entry_parents *parents, Dwarf_Die *parent)
{
    parents->arena.supplier = &arena_heap;
    const void **known = table_place(&parents->children, (uintptr_t)parent->addr);
    if (known && !*known) {
        struct children found = {0};
        DIE_FOR_EACH_CHILD (child, parent) {
            if (!ARENA_APPEND(&parents->arena, found.entries, found.count))
                return NULL;
            found.entries[found.count - 1] = child;
        }
        *known = arena_copy(&parents->arena, &found, sizeof found);
    }
    return known ? *known : NULL;
}

void entry_parents_clear(struct entry_parents *parents)
{
    table_release(&parents->children);
    arena_release(&parents->arena);
}

static int compare_positions(const void *child, const void *entry)
{
    return ((const Dwarf_Die *)child)->addr <= ((const Dwarf_Die *)entry)->addr ? -1 : 1;
}

/* Fills `path` with the entries that enclose one, outermost first, and returns their number. An
 * entry lies inside the last sibling that begins before it. */
static size_t find_enclosing(struct entry_parents *parents, Dwarf_Die *entry,
                             Dwarf_Die path[DIE_DEPTH_LIMIT])
{
    Dwarf_Die parent;
    if (!dwarf_diecu(entry, &parent, NULL, NULL))
        return 0;
    for (size_t depth = 0; depth < DIE_DEPTH_LIMIT; parent = path[depth++]) {
        const struct children *children = children_of(parents, &parent);
        size_t next = children ? sort_search(children->entries, children->count, sizeof parent,
                                             entry, compare_positions)
                               : 0;
        if (next == 0)
            break;
        path[depth] = children->entries[next - 1];
        if (path[depth].addr == entry->addr)
            return depth;
    }
    return 0;
}

static bool is_named_scope(int tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

static void add_with_scopes(struct name_builder *builder, struct entry_parents *parents,
                            Dwarf_Die entry, unsigned depth)
{
    struct entry_names names = entry_names_read(entry);
    if (is_mangled(names.linkage)) {
        short_name_add_mangled(builder, names.linkage);
        return;
    }
    Dwarf_Die path[DIE_DEPTH_LIMIT];
    size_t count = depth < REFERENCE_LIMIT ? find_enclosing(parents, &names.declaration, path) : 0;
    while (count > 0 && !is_named_scope(dwarf_tag(&path[count - 1])))
        count--;
    if (count > 0)
        add_with_scopes(builder, parents, path[count - 1], depth + 1);
    if (names.plain)
        name_builder_parse(builder, names.plain);
    else if (dwarf_tag(&entry) != DW_TAG_namespace)
        name_builder_add_closure(builder);
}

const char *entry_short_name(struct entry_parents *parents, Dwarf_Die entry, struct arena *arena)
{
    char buffer[SHORT_NAME_SIZE];
    struct name_builder builder = {TEXT_IN(buffer)};
    add_with_scopes(&builder, parents, entry, 0);
    return name_builder_finish(&builder, arena);
}
