#include "symbolizer/symbols/split_unit.h"

#include <dwarf.h>

struct wish {
    struct split_unit *split;
    Dwarf_Die *skeleton;
    const struct sections *main;
};

/* DWARF 4 has GNU attributes for what DWARF 5 made standard. */
static Dwarf_Attribute *either_attribute(Dwarf_Die *entry, unsigned name, unsigned gnu_name,
                                         Dwarf_Attribute *attribute)
{
    return dwarf_attr(entry, name, attribute) ? attribute : dwarf_attr(entry, gnu_name, attribute);
}

const char *split_unit_name(Dwarf_Die *root)
{
    Dwarf_Attribute name;
    return dwarf_formstring(either_attribute(root, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &name));
}

static struct file_view skip_to_base(struct file_view bytes, Dwarf_Attribute *base)
{
    Dwarf_Word offset = 0;
    if ((base && dwarf_formudata(base, &offset) != 0) || offset >= bytes.size)
        return (struct file_view){0};
    return (struct file_view){bytes.bytes + offset, bytes.size - (size_t)offset};
}

/* The linker had to relocate the unit's addresses, so they are in the main file. */
static Dwarf *open_with_addresses(const struct wish *wish)
{
    struct sections joined = wish->split->sections;
    Dwarf_Attribute base;
    joined.bytes[SECTION_ADDR] =
        skip_to_base(wish->main->bytes[SECTION_ADDR],
                     either_attribute(wish->skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base, &base));
    joined.bytes[SECTION_RANGES] =
        skip_to_base(wish->main->bytes[SECTION_RANGES],
                     dwarf_attr(wish->skeleton, DW_AT_GNU_ranges_base, &base));
    return dwarf_view_open(&joined);
}

static uint64_t unit_id(Dwarf_CU *unit)
{
    uint64_t id = 0;
    dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

static bool offer(const struct quest *quest, struct elf_file *file)
{
    const struct wish *wish = quest->context;
    struct split_unit *split = wish->split;
    split->file = file;
    sections_find(&split->sections, file, true);
    sections_inflate(&split->sections, SECTIONS_FOR_LOOK_UP);
    split->bytes = split->sections.bytes[SECTION_INFO];
    split->dwarf = open_with_addresses(wish);
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(split->dwarf, unit, &unit, NULL, &type, &split->root, NULL) == 0;)
        if (type == DW_UT_split_compile && unit_id(unit) == unit_id(wish->skeleton->cu))
            return true;
    split_unit_close(split);
    return false;
}

static bool try_places(const struct quest *quest, const char *name, const char *built_in,
                       const char *main_path)
{
    int folder = path_folder_length(main_path);
    if (name[0] == '/' ? finder_try_named_path(quest, "%s", name)
                       : (built_in && finder_try_named_path(quest, "%s/%s", built_in, name)) ||
                             finder_try_named_path(quest, "%.*s%s", folder, main_path, name))
        return true;
    return finder_try_named_path(quest, "%.*s%s", folder, main_path, text_base_name(name)) ||
           finder_try_catalog_name(quest, text_base_name(name));
}

bool split_unit_open(struct split_unit *split, Dwarf_Die *skeleton, const struct sections *main,
                     struct finder *finder)
{
    *split = (struct split_unit){0};
    struct wish wish = {split, skeleton, main};
    Dwarf_Attribute folder;
    if (!try_places(&(struct quest){finder, offer, &wish}, split_unit_name(skeleton),
                    dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &folder)),
                    main->file->path))
        return false;
    dwarf_lowpc(skeleton, &split->base);
    return true;
}

void split_unit_close(struct split_unit *split)
{
    dwarf_view_close(split->dwarf);
    sections_release(&split->sections);
    elf_file_close(split->file);
    *split = (struct split_unit){0};
}
