#include "symbolizer/dwarf/split_unit.h"

#include "symbolizer/dwarf/die.h"
#include "symbolizer/dwarf/package.h"

#include <errno.h>

struct unit_search {
    struct split_unit *split;
    Dwarf_Die *skeleton;
    struct split_source *source;
};

const char *split_unit_name(Dwarf_Die *root)
{
    Dwarf_Attribute name;
    return dwarf_formstring(die_either_attribute(root, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &name));
}

static bool read_base(Dwarf_Die *skeleton, enum section section, Dwarf_Word *base)
{
    Dwarf_Attribute found;
    return dwarf_formudata(
               section == SECTION_RANGES
                   ? dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &found)
                   : die_either_attribute(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base, &found),
               base) == 0;
}

/* The linker had to relocate the unit's addresses and ranges, so they are in the main file. They
 * end no later than where those of another unit begin. */
static struct packed_bytes part_of_main(const struct unit_search *search, enum section section)
{
    struct file_view all = search->source->main->sections[section];
    Dwarf_Word start = 0, end = 0;
    if (!read_base(search->skeleton, section, &start))
        end = all.size;
    Dwarf_Die next;
    for (Dwarf_CU *unit = search->skeleton->cu; end <= start;) {
        if (dwarf_get_units(dwarf_cu_getdwarf(unit), unit, &unit, NULL, NULL, &next, NULL) != 0) {
            end = all.size;
            break;
        }
        read_base(&next, section, &end);
    }
    end = MIN(end, all.size);
    return start < end ? packed_plain((struct file_view){all.bytes + start, (size_t)(end - start)})
                       : (struct packed_bytes){0};
}

struct unit_header {
    uint64_t id;
    Dwarf_Half version;
    uint8_t type, offset_size;
};

static struct unit_header read_header(Dwarf_CU *unit)
{
    struct unit_header header = {0};
    dwarf_cu_info(unit, &header.version, &header.type, NULL, NULL, &header.id, NULL,
                  &header.offset_size);
    return header;
}

static bool copy_unit(const struct unit_search *search, const struct debug_image *from)
{
    struct unit_header skeleton = read_header(search->skeleton->cu);
    struct debug_image *image = &search->split->image;
    image->source = (struct sections){.file = from->source.file, .is_split = true};
    struct packed_bytes *parts = image->source.stored;
    for (enum section section = 0; section < SECTION_CU_INDEX; section++)
        parts[section] = packed_plain(from->sections[section]);
    struct buffer strings = {0};
    struct file_view cu_index = from->sections[SECTION_CU_INDEX];
    if (cu_index.size > 0) {
        if (!package_select(&image->source, cu_index, skeleton.id))
            return false;
        package_select_strings(&image->source, skeleton.version, skeleton.offset_size, &strings);
    }
    parts[SECTION_ADDR] = part_of_main(search, SECTION_ADDR);
    if (skeleton.version < 5)
        parts[SECTION_RANGES] = part_of_main(search, SECTION_RANGES);
    bool copied = debug_image_load(image, SECTIONS_FOR_LOOK_UP, &search->source->error);
    buffer_release(&strings);
    return copied;
}

static bool open_in(const struct unit_search *search, const struct split_file *file)
{
    struct split_unit *split = search->split;
    if (file->image.sections[SECTION_INFO].size > 0 && copy_unit(search, &file->image)) {
        errno = 0;
        if (!(split->dwarf = handle_open(&split->image)))
            handle_fail(&split->image, &search->source->error);
    }
    uint64_t id = read_header(search->skeleton->cu).id;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(split->dwarf, unit, &unit, NULL, NULL, &split->root, NULL) == 0;) {
        struct unit_header header = read_header(unit);
        if (header.type == DW_UT_split_compile && header.id == id)
            return true;
    }
    split_unit_close(split);
    return false;
}

static void close_file(struct split_file *file)
{
    debug_image_release(&file->image);
    elf_file_close(file->file);
    file->file = NULL;
}

static bool open_file(const struct unit_search *search, struct split_file *opened,
                      struct elf_file *file)
{
    *opened = (struct split_file){file, {sections_find(file, true)}};
    return debug_image_load(&opened->image, SECTIONS_FOR_LOOK_UP, &search->source->error) &&
           open_in(search, opened);
}

static bool accept_dwo(const struct file_search *search, struct elf_file *file)
{
    struct split_file dwo;
    bool found = open_file(search->context, &dwo, file);
    close_file(&dwo);
    return found;
}

static bool accept_package(const struct file_search *search, struct elf_file *file)
{
    struct split_file *package = &((const struct unit_search *)search->context)->source->package;
    if (open_file(search->context, package, file))
        return true;
    close_file(package);
    return false;
}

static bool try_package_of(const struct file_search *search, const char *path)
{
    char name[NAME_MAX + 1];
    return finder_try_named_path(search, "%s.dwp", path) ||
           (text_print(name, sizeof name, "%s.dwp", text_base_name(path)) &&
            finder_try_catalog_name(search, name));
}

static bool try_package(struct unit_search *wanted)
{
    struct split_source *source = wanted->source;
    if (source->sought_package)
        return open_in(wanted, &source->package);
    source->sought_package = true;
    const struct file_search search = {source->files->finder, accept_package, wanted};
    const struct elf_file *binary = source->files->roles[ROLE_BINARY];
    return try_package_of(&search, source->files->path) ||
           (binary && try_package_of(&search, binary->path)) ||
           try_package_of(&search, source->main->source.file->path);
}

static bool try_dwo(struct unit_search *wanted)
{
    const struct file_search search = {wanted->source->files->finder, accept_dwo, wanted};
    const char *built_in = die_string(wanted->skeleton, DW_AT_comp_dir);
    const char *name = split_unit_name(wanted->skeleton);
    const char *main = wanted->source->main->source.file->path;
    int folder = text_folder_length(main);
    if (name[0] == '/' ? finder_try_named_path(&search, "%s", name)
                       : (built_in && finder_try_named_path(&search, "%s/%s", built_in, name)) ||
                             finder_try_named_path(&search, "%.*s%s", folder, main, name))
        return true;
    return finder_try_named_path(&search, "%.*s%s", folder, main, text_base_name(name)) ||
           finder_try_catalog_name(&search, text_base_name(name));
}

bool split_unit_open(struct split_unit *split, Dwarf_Die *skeleton, struct split_source *source)
{
    *split = (struct split_unit){0};
    struct unit_search search = {split, skeleton, source};
    const char *name = split_unit_name(skeleton);
    pthread_mutex_lock(&source->lock);
    bool found = try_package(&search) || try_dwo(&search);
    /* The least name is kept, so that the note does not depend on the threads' timing. */
    if (!found && (!source->missing || strcmp(name, source->missing) < 0))
        source->missing = name;
    pthread_mutex_unlock(&source->lock);
    dwarf_lowpc(skeleton, &split->base);
    return found;
}

void split_unit_close(struct split_unit *split)
{
    handle_close(split->dwarf);
    split->dwarf = NULL;
    debug_image_release(&split->image);
}

void split_source_close(struct split_source *source)
{
    close_file(&source->package);
}
