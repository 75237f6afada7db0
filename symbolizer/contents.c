#include "symbolizer/contents.h"

#include "symbolizer/module.h"

Elf *symbols_binary(struct symbols_module *module)
{
    const struct elf_file *binary = module_files_find_binary(&module->files);
    return binary ? binary->elf : NULL;
}

/* Strangers' reports share a session, so one must not name the code of another. */
void symbols_offer_image(struct symbols_module *module, const void *bytes, size_t size)
{
    struct module_files *files = &module->files;
    if (module->is_prepared || module_files_any(files) || !files->finder->search.trust_paths)
        return;
    struct file_view copy = {(const uint8_t *)arena_copy(module->arena, bytes, size), size};
    struct elf_file *file = copy.bytes ? elf_file_open_memory(copy, files->path) : NULL;
    if (file && build_id_equals(&files->build_id, &file->build_id))
        module_files_adopt(files, file);
    else
        elf_file_close(file);
}

uint64_t symbols_link_base(struct symbols_module *module)
{
    const struct elf_file *file = module_files_any(&module->files);
    if (!file && !(file = module_files_find_binary(&module->files)))
        module_prepare(module);
    return file ? elf_file_link_base(file) : module->link_base;
}

const uint8_t *symbols_bytes(struct symbols_module *module, uint64_t offset, size_t *size,
                             bool *executable)
{
    const struct elf_file *binary = module_files_find_binary(&module->files);
    struct file_view found = {0};
    if (binary)
        found = elf_file_bytes_at(binary, elf_file_link_base(binary) + offset, executable);
    *size = found.size;
    return found.bytes;
}

static bool find_symbol(struct symbols_module *module, enum symbol_kind kind, uint64_t offset,
                        struct symbols_function *found)
{
    module_prepare(module);
    uint64_t base = module->link_base;
    const struct symbol *symbol =
        symbol_table_find(module_symbols_table(&module->symbols, kind), base + offset);
    if (symbol)
        *found = (struct symbols_function){
            {symbol->addresses.start - base, symbol->addresses.end - base}, symbol->name};
    return symbol != NULL;
}

bool symbols_find_function(struct symbols_module *module, uint64_t offset,
                           struct symbols_function *function)
{
    return find_symbol(module, SYMBOL_FUNCTION, offset, function);
}

static const void **place_of_name(struct symbols_module *module, const char *name)
{
    return table_place(&module->functions_by_name, text_hash(TEXT_HASH_START, name, strlen(name)));
}

static void hash_names(struct symbols_module *module)
{
    module_prepare(module);
    const struct symbol_table *table = module_symbols_table(&module->symbols, SYMBOL_FUNCTION);
    for (size_t i = 0; i < table->count; i++) {
        const void **place = place_of_name(module, table->symbols[i].name);
        if (place)
            *place = &table->symbols[i];
    }
}

bool symbols_find_function_named(struct symbols_module *module, const char *name,
                                 struct symbols_function *function)
{
    if (module->functions_by_name.capacity == 0)
        hash_names(module);
    const void **place = place_of_name(module, name);
    const struct symbol *symbol = place ? *place : NULL;
    return symbol && strcmp(symbol->name, name) == 0 &&
           symbols_find_function(module, symbol->addresses.start - module->link_base, function);
}

bool symbols_find_object(struct symbols_module *module, uint64_t offset,
                         struct symbols_function *object)
{
    return find_symbol(module, SYMBOL_OBJECT, offset, object);
}

bool symbols_find_object_named(struct symbols_module *module, const char *name, uint64_t *offset)
{
    module_prepare(module);
    const struct symbol_table *table = module_symbols_table(&module->symbols, SYMBOL_OBJECT);
    size_t length = strlen(name);
    for (size_t i = 0; i < table->count; i++) {
        const struct symbol *symbol = &table->symbols[i];
        if (strcspn(symbol->name, "@") == length && strncmp(symbol->name, name, length) == 0) {
            *offset = symbol->addresses.start - module->link_base;
            return true;
        }
    }
    return false;
}

Dwarf *symbols_dwarf(struct symbols_module *module)
{
    /* libdw would follow references to a DWARF 5 supplementary file to the wrong entries. */
    module_prepare(module);
    const struct elf_file *file = module->files.roles[ROLE_DWARF];
    struct elf_section link;
    struct faultline_error error;
    if (!module->dwarf && file && !elf_file_find_section(file, ".debug_sup", &link) &&
        module_load_dwarf(module, SECTIONS_ALL) &&
        !(module->dwarf = debug_info_open(&module->info, &error)))
        module_note_error(module, &error);
    return module->dwarf;
}

/* Variables need libdw's own link from a split unit to its skeleton, which it makes only when it
 * opens the file itself, where it was built. */
static bool enter_split_unit(struct symbols_module *module, Dwarf_Die *unit)
{
    Dwarf_Die split = {0};
    if (!module->files.finder->search.trust_paths ||
        dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) != 0 || !split.addr)
        return false;
    *unit = split;
    return true;
}

bool symbols_find_unit(struct symbols_module *module, uint64_t offset, Dwarf_Die *unit)
{
    Dwarf *dwarf = symbols_dwarf(module);
    Dwarf_Off root =
        dwarf ? unit_map_find(&module->units, module->link_base + offset, NULL) : UNIT_NONE;
    return root != UNIT_NONE && dwarf_offdie(dwarf, root, unit) &&
           (!split_unit_name(unit) || enter_split_unit(module, unit));
}

/* The frames get an image of their own, since a walk needs none of the larger sections. */
Dwarf_CFI *symbols_debug_frame(struct symbols_module *module)
{
    module_prepare(module);
    struct elf_file *const *roles = module->files.roles;
    const struct elf_file *file = roles[ROLE_DWARF] ? roles[ROLE_DWARF] : roles[ROLE_BINARY];
    struct debug_image *image = &module->frame_image;
    if (file && !image->source.file) {
        struct sections all = sections_find(file, false);
        image->source = (struct sections){file, {[SECTION_FRAME] = all.stored[SECTION_FRAME]}};
        if (all.stored[SECTION_FRAME].inflated_size > 0 &&
            debug_image_load(image, SECTIONS_ALL, NULL))
            module->frame_dwarf = handle_open(image);
    }
    return dwarf_getcfi(module->frame_dwarf);
}
