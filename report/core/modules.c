#include "report/core/modules.h"

#include "base/macros.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <string.h>

/* Program headers and notes lie in a module's first page, and no page is larger than this. */
#define HEADER_LIMIT (64 * KIB)

/* Joins the two lists of mappings: segments know the permissions, and NT_FILE knows the paths. */
static void name_mappings(struct core *core)
{
    struct report *report = core->report;
    size_t segment_count = report->mapping_count;
    for (size_t i = 0; i < core->file_count; i++) {
        struct report_mapping file = core->files[i];
        size_t at = range_search(report->mappings, segment_count, sizeof file, file.range.start);
        if (at < segment_count && report->mappings[at].range.start == file.range.start) {
            file.permissions = report->mappings[at].permissions;
            file.range = report->mappings[at].range;
            report->mappings[at] = file;
        } else if (ARENA_APPEND(report->arena, report->mappings, report->mapping_count)) {
            report->mappings[report->mapping_count - 1] = file;
        }
    }
    report_sort(report);
}

/* Memory need not hold the section headers, and libdw would prefer them to the segments. So the
 * image ends before them. */
static void read_build_id(char *image, size_t size, const GElf_Ehdr *header,
                          struct report_module *module)
{
    Elf *elf = elf_memory(image, header->e_shoff > 0 ? (size_t)MIN(size, header->e_shoff) : size);
    const void *id;
    ssize_t id_size = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;
    if (id_size > 0 && id_size <= REPORT_BUILD_ID_LIMIT) {
        memcpy(module->build_id, id, (size_t)id_size);
        module->build_id_size = (uint8_t)id_size;
    }
    elf_end(elf);
}

/* Gives a segment's permissions to its mappings, which mprotect() may have split into pieces. */
static void infer_permissions(struct report *report, struct range loaded, uint8_t permissions)
{
    size_t at = range_search(report->mappings, report->mapping_count, sizeof *report->mappings,
                             loaded.start);
    enum { PIECE_LIMIT = 16 };
    for (size_t end = MIN(at + PIECE_LIMIT, report->mapping_count); at < end; at++) {
        struct report_mapping *mapping = &report->mappings[at];
        if (mapping->range.start < loaded.end && mapping->permissions == CORE_PERMISSIONS_UNKNOWN)
            mapping->permissions = permissions;
    }
}

/* Sets the module's end from its program headers. */
static void measure_module(struct report *report, Elf *elf, struct report_module *module)
{
    GElf_Phdr segment;
    uint64_t bias = 0;
    bool first = true;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD)
            continue;
        if (first)
            bias = module->range.start - (segment.p_vaddr - segment.p_offset);
        first = false;
        struct range loaded = {bias + segment.p_vaddr, bias + segment.p_vaddr + segment.p_memsz};
        module->range.end = MAX(module->range.end, loaded.end);
        infer_permissions(report, loaded, core_permissions(&segment));
    }
}

static bool read_header(struct report *report, const struct report_memory *memory,
                        struct report_module *module)
{
    size_t skipped = module->range.start - memory->range.start;
    size_t size = MIN(memory->range.end - module->range.start, HEADER_LIMIT);
    char *image = (char *)memory->bytes + skipped;
    Elf *elf = elf_memory(image, size);
    GElf_Ehdr header;
    bool loadable =
        gelf_getehdr(elf, &header) && (header.e_type == ET_EXEC || header.e_type == ET_DYN);
    if (loadable) {
        measure_module(report, elf, module);
        read_build_id(image, size, &header, module);
    }
    elf_end(elf);
    return loadable;
}

/* The index after the mappings of one file that start at `first`, and below `limit`. */
static size_t end_of_file(const struct report *report, size_t first, uint64_t limit)
{
    size_t end = first + 1;
    while (end < report->mapping_count && report->mappings[end].range.start < limit &&
           strcmp(report->mappings[end].path, report->mappings[first].path) == 0)
        end++;
    return end;
}

/* Considers the mappings from index `first` on as a module, and returns the index after them. */
static size_t add_module(struct core *core, size_t first)
{
    struct report *report = core->report;
    const struct report_mapping *mapping = &report->mappings[first];
    struct report_module module = {mapping->range, mapping->path, .deleted = mapping->deleted};
    const struct report_memory *memory =
        range_find(report->memory, report->memory_count, sizeof *memory, module.range.start);
    if (memory ? !read_header(report, memory, &module) : !*mapping->path)
        return first + 1;

    uint64_t limit = memory ? module.range.end : UINT64_MAX;
    size_t end = end_of_file(report, first, limit);
    bool has_code = false;
    for (size_t i = first; i < end; i++)
        has_code |= report->mappings[i].permissions & MAPPING_EXECUTE;
    module.range.end = MAX(module.range.end, report->mappings[end - 1].range.end);
    if (has_code && ARENA_APPEND(report->arena, report->modules, report->module_count))
        report->modules[report->module_count - 1] = module;
    return end;
}

/* The kernel leaves NT_FILE out when it would be too large. */
static void name_modules(struct core *core)
{
    struct report *report = core->report;
    for (size_t i = 0; i < report->module_count; i++) {
        struct report_module *module = &report->modules[i];
        module->is_executable = core->entry ? range_contains(module->range, core->entry) : i == 0;
        if (*module->path)
            continue;
        const char *path =
            module->is_executable ? report_read_string(report, core->execfn, PATH_MAX) : NULL;
        module->path = path && *path ? path : "[unnamed]";
    }
}

void core_find_modules(struct core *core)
{
    struct report *report = core->report;
    name_mappings(core);
    for (size_t i = 0; i < report->mapping_count && report->module_count < REPORT_MODULE_LIMIT;) {
        struct report_mapping *mapping = &report->mappings[i];
        if (core->vdso && mapping->range.start == core->vdso)
            mapping->path = "[vdso]";
        bool may_start_module = mapping->offset == 0 && (*mapping->path || !core->files);
        i = may_start_module ? add_module(core, i) : i + 1;
    }
    if (report->module_count == REPORT_MODULE_LIMIT)
        report_note(report, &report->omissions, "Only the first %d modules are read.",
                    REPORT_MODULE_LIMIT);
    name_modules(core);

    /* What is still unknown may be code if it belongs to a module. */
    for (size_t i = 0; i < report->mapping_count; i++) {
        struct report_mapping *mapping = &report->mappings[i];
        if (mapping->permissions != CORE_PERMISSIONS_UNKNOWN)
            continue;
        const struct report_module *module = report_find_module(report, mapping->range.start);
        mapping->permissions = MAPPING_READ | (module ? MAPPING_EXECUTE : 0);
    }
    report_sort(report);
}
