#include "handler/capture/elf_symbols.h"

#include "base/bytes.h"
#include "base/macros.h"
#include "handler/arch/function_pointer.h"
#include "report/process/image.h"

#include <string.h>

/* The file at the module's path may be another by now; the notes hold the build id. */
static bool is_same_file(const struct file_view *file, const struct image *image,
                         struct memory_probe *probe)
{
    size_t size = MIN(file->size, image->segments[0].p_offset + 1024);
    for (size_t i = 0; i < image->segment_count; i++)
        if (image->segments[i].p_type == PT_NOTE && image->segments[i].p_offset < MEMORY_PAGE)
            size = MIN(file->size, image->segments[i].p_offset + image->segments[i].p_filesz);
    return size >= sizeof(ElfW(Ehdr)) &&
           memory_readable_size(probe, image->range.start, size) == size &&
           memcmp(file->bytes, (const void *)(uintptr_t)image->range.start, size) == 0;
}

static bool find_table_in_file(struct elf_symbols *table)
{
    const struct file_view *file = &table->file;
    const ElfW(Ehdr) *header = (const void *)file->bytes;
    if (!bytes_within(header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr)), file->size))
        return false;
    const ElfW(Shdr) *sections = (const void *)(file->bytes + header->e_shoff);
    for (const ElfW(Shdr) *section = sections; section < sections + header->e_shnum; section++) {
        if (section->sh_type != SHT_SYMTAB || section->sh_link >= header->e_shnum)
            continue;
        const ElfW(Shdr) *names = &sections[section->sh_link];
        if (!bytes_within(section->sh_offset, section->sh_size, file->size) ||
            !bytes_within(names->sh_offset, names->sh_size, file->size))
            return false;
        table->symbols = (const void *)(file->bytes + section->sh_offset);
        table->count = section->sh_size / sizeof *table->symbols;
        table->names = (const char *)file->bytes + names->sh_offset;
        table->names_size = names->sh_size;
        return true;
    }
    return false;
}

/* glibc relocates these entries in place, and other loaders do not. */
static uintptr_t dynamic_address(const struct image *image, struct memory_probe *probe, long tag)
{
    uintptr_t value = image_dynamic_value(image, probe, tag);
    return value == 0 || range_contains(image->range, value) ? value : image->bias + value;
}

/* No entry gives the table's size, but linkers put one of these right after it. */
static void find_table_in_memory(struct elf_symbols *table, const struct image *image,
                                 struct memory_probe *probe)
{
    static const long neighbours[] = {DT_STRTAB, DT_VERSYM, DT_VERDEF, DT_GNU_HASH, DT_HASH};
    uintptr_t start = dynamic_address(image, probe, DT_SYMTAB), end = UINTPTR_MAX;
    for (size_t i = 0; i < COUNT(neighbours); i++) {
        uintptr_t address = dynamic_address(image, probe, neighbours[i]);
        end = address > start ? MIN(end, address) : end;
    }
    if (start == 0 || end == UINTPTR_MAX)
        return;
    table->symbols = (const void *)start;
    table->count = memory_readable_size(probe, start, end - start) / sizeof *table->symbols;
    table->names = (const char *)dynamic_address(image, probe, DT_STRTAB);
    table->names_size = memory_readable_size(probe, (uintptr_t)table->names,
                                             image_dynamic_value(image, probe, DT_STRSZ));
}

void elf_symbols_open(struct elf_symbols *table, struct memory_probe *probe,
                      const struct report_module *module)
{
    struct image image;
    *table = (struct elf_symbols){0};
    if (!image_read(&image, probe, module->range.start))
        return;
    table->bias = image.bias;
    const char *path = module->is_executable && module->deleted ? "/proc/self/exe" : module->path;
    if (file_map(path, &table->file, NULL) && is_same_file(&table->file, &image, probe) &&
        find_table_in_file(table))
        return;
    file_unmap(&table->file);
    find_table_in_memory(table, &image, probe);
}

void elf_symbols_close(struct elf_symbols *table)
{
    file_unmap(&table->file);
}

static bool is_defined(const struct elf_symbols *table, const ElfW(Sym) * symbol, unsigned type)
{
    return ELF64_ST_TYPE(symbol->st_info) == type && symbol->st_shndx != SHN_UNDEF &&
           symbol->st_name < table->names_size;
}

/* The range is empty for anything but a function. */
static struct range function_range(const struct elf_symbols *table, const ElfW(Sym) * symbol)
{
    if (!is_defined(table, symbol, STT_FUNC))
        return (struct range){0};
    uint64_t start = function_pointer_code(table->bias + symbol->st_value);
    return (struct range){start, start + symbol->st_size};
}

static const ElfW(Sym) *
    find_symbol(const struct elf_symbols *table, const char *name, unsigned type)
{
    for (const ElfW(Sym) *symbol = table->symbols; symbol < table->symbols + table->count;
         symbol++) {
        if (is_defined(table, symbol, type) &&
            strncmp(table->names + symbol->st_name, name, table->names_size - symbol->st_name) == 0)
            return symbol;
    }
    return NULL;
}

struct range elf_symbols_find(const struct elf_symbols *table, const char *name)
{
    const ElfW(Sym) *symbol = find_symbol(table, name, STT_FUNC);
    return symbol ? function_range(table, symbol) : (struct range){0};
}

uintptr_t elf_symbols_find_object(const struct elf_symbols *table, const char *name)
{
    const ElfW(Sym) *symbol = find_symbol(table, name, STT_OBJECT);
    return symbol ? table->bias + symbol->st_value : 0;
}

void *elf_symbols_find_pointer(const struct elf_symbols *table, const char *name)
{
    const ElfW(Sym) *symbol = find_symbol(table, name, STT_FUNC);
    return symbol ? (void *)(table->bias + symbol->st_value) : NULL;
}

/* Of aliases, the one that people know has the fewest underscores. */
static void name_address(struct report *report, const struct elf_symbols *table, uint64_t address)
{
    struct report_code_name best = {0};
    size_t length = 0;
    for (const ElfW(Sym) *symbol = table->symbols; symbol < table->symbols + table->count;
         symbol++) {
        struct range range = function_range(table, symbol);
        const char *name = table->names + symbol->st_name;
        if (range_contains(range, address) &&
            (!best.name || strspn(name, "_") < strspn(best.name, "_"))) {
            best = (struct report_code_name){range, name};
            length = strnlen(name, MIN(table->names_size - symbol->st_name, 1024));
        }
    }
    if (best.name && (best.name = arena_copy(report->arena, best.name, length)) != NULL &&
        ARENA_APPEND(report->arena, report->code_names, report->code_name_count)) {
        report->code_names[report->code_name_count - 1] = best;
        report_sort(report);
    }
}

void elf_symbols_name_frames(struct report *report, struct memory_probe *probe,
                             const struct stack *stack, bool in_deleted_modules_only)
{
    const struct report_module *open_module = NULL;
    struct elf_symbols table = {0};
    for (uint32_t i = 0; i < stack->count; i++) {
        uint64_t address = frame_lookup_address(&stack->frames[i]);
        const struct report_module *module = report_find_module(report, address);
        if (!module || (in_deleted_modules_only && !module->deleted) ||
            (i > 0 && stack->frames[i].pc == stack->frames[i - 1].pc) ||
            report_find_code_name(report, address))
            continue;
        if (module != open_module) {
            elf_symbols_close(&table);
            elf_symbols_open(&table, probe, open_module = module);
        }
        name_address(report, &table, address);
    }
    elf_symbols_close(&table);
}
