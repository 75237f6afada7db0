#include "symbolizer/dwarf/split_unit.h"

#include "symbolizer/dwarf/die.h"
#include "symbolizer/dwarf/package.h"

struct wish {
    struct split_unit *split;
    Dwarf_Die *skeleton;
    struct split_source *source;
};

const char *split_unit_name(Dwarf_Die *root)
{
    Dwarf_Attribute name;
    return dwarf_formstring(die_either_attribute(root, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &name));
}

static struct file_view skip_to_base(struct file_view bytes, Dwarf_Attribute *base)
{
    Dwarf_Word offset = 0;
    if ((base && dwarf_formudata(base, &offset) != 0) || offset >= bytes.size)
        return (struct file_view){0};
    return (struct file_view){bytes.bytes + offset, bytes.size - (size_t)offset};
}

/* The linker had to relocate the unit's addresses, so they are in the main file. */
static void add_addresses(struct sections *sections, const struct wish *wish)
{
    const struct file_view *main = wish->source->main->bytes;
    Dwarf_Attribute base;
    sections->bytes[SECTION_ADDR] =
        skip_to_base(main[SECTION_ADDR], die_either_attribute(wish->skeleton, DW_AT_addr_base,
                                                              DW_AT_GNU_addr_base, &base));
    sections->bytes[SECTION_RANGES] = skip_to_base(
        main[SECTION_RANGES], dwarf_attr(wish->skeleton, DW_AT_GNU_ranges_base, &base));
}

static uint64_t unit_id(Dwarf_CU *unit)
{
    uint64_t id = 0;
    dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

static bool enter(const struct wish *wish, const struct split_file *file)
{
    struct split_unit *split = wish->split;
    struct sections sections = file->sections;
    uint64_t id = unit_id(wish->skeleton->cu);
    if (sections.bytes[SECTION_CU_INDEX].size > 0 && !package_select(&sections, id))
        return false;
    add_addresses(&sections, wish);
    split->bytes = sections.bytes[SECTION_INFO];
    split->dwarf = dwarf_view_open(&sections);
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(split->dwarf, unit, &unit, NULL, &type, &split->root, NULL) == 0;)
        if (type == DW_UT_split_compile && unit_id(unit) == id)
            return true;
    dwarf_view_close(split->dwarf);
    split->dwarf = NULL;
    return false;
}

static bool keep_if_it_holds_unit(const struct wish *wish, struct split_file *kept,
                                  struct elf_file *file)
{
    kept->file = file;
    sections_find(&kept->sections, file, true);
    sections_inflate(&kept->sections, SECTIONS_FOR_LOOK_UP);
    if (enter(wish, kept))
        return true;
    split_file_close(kept);
    return false;
}

static bool offer_own(const struct quest *quest, struct elf_file *file)
{
    const struct wish *wish = quest->context;
    return keep_if_it_holds_unit(wish, &wish->split->own, file);
}

static bool offer_package(const struct quest *quest, struct elf_file *file)
{
    const struct wish *wish = quest->context;
    return keep_if_it_holds_unit(wish, &wish->source->package, file);
}

static bool try_package_of(const struct quest *quest, const char *path)
{
    char name[NAME_MAX + 1];
    return finder_try_named_path(quest, "%s.dwp", path) ||
           (text_print(name, sizeof name, "%s.dwp", text_base_name(path)) &&
            finder_try_catalog_name(quest, name));
}

static bool try_package(struct wish *wish)
{
    struct split_source *source = wish->source;
    if (source->sought_package)
        return enter(wish, &source->package);
    source->sought_package = true;
    const struct quest quest = {source->files->finder, offer_package, wish};
    const struct elf_file *binary = source->files->roles[ROLE_BINARY];
    return try_package_of(&quest, source->files->path) ||
           (binary && try_package_of(&quest, binary->path)) ||
           try_package_of(&quest, source->main->file->path);
}

static bool try_own_file(struct wish *wish)
{
    const struct quest quest = {wish->source->files->finder, offer_own, wish};
    Dwarf_Attribute attribute;
    const char *built_in = dwarf_formstring(dwarf_attr(wish->skeleton, DW_AT_comp_dir, &attribute));
    const char *name = split_unit_name(wish->skeleton), *main = wish->source->main->file->path;
    int folder = text_folder_length(main);
    if (name[0] == '/' ? finder_try_named_path(&quest, "%s", name)
                       : (built_in && finder_try_named_path(&quest, "%s/%s", built_in, name)) ||
                             finder_try_named_path(&quest, "%.*s%s", folder, main, name))
        return true;
    return finder_try_named_path(&quest, "%.*s%s", folder, main, text_base_name(name)) ||
           finder_try_catalog_name(&quest, text_base_name(name));
}

bool split_unit_open(struct split_unit *split, Dwarf_Die *skeleton, struct split_source *source)
{
    *split = (struct split_unit){0};
    struct wish wish = {split, skeleton, source};
    if (!try_package(&wish) && !try_own_file(&wish))
        return false;
    dwarf_lowpc(skeleton, &split->base);
    return true;
}

void split_unit_close(struct split_unit *split)
{
    dwarf_view_close(split->dwarf);
    split_file_close(&split->own);
}

void split_file_close(struct split_file *file)
{
    sections_release(&file->sections);
    elf_file_close(file->file);
    file->file = NULL;
}
