/* The memory map and the loaded modules, without the loader's lock: from /proc, or in a jail from
 * the loader's list as debuggers read it. */
#include "report/process/process.h"

#include "base/file.h"
#include "base/macros.h"
#include "report/maps.h"
#include "report/process/image.h"

#include <string.h>

#define MAPS_SIZE_LIMIT (32 * MIB)

struct search {
    struct report *report;
    struct memory_probe *probe;
    const struct process_layout *layout;
    size_t left_out;
};

bool process_read_maps(struct report *report, const char *path)
{
    size_t size = 0;
    char *text = file_read_whole(report->arena, path, MAPS_SIZE_LIMIT, &size);
    if (size == 0)
        return false;
    size_t left_out = text ? maps_parse(report, text, size) : 1;
    report_sort(report);
    /* Memory ran out, or the limit was reached: what is missing may be any stack or module. */
    if (left_out > 0 || size == MAPS_SIZE_LIMIT) {
        REPORT_OMIT(report, "The memory map was left out: it was too large.");
        report->mapping_count = 0;
    }
    return true;
}

static void add_module(struct search *search, const struct image *image, const char *path,
                       bool deleted)
{
    struct report *report = search->report;
    struct report_module *module =
        path && report->module_count < REPORT_MODULE_LIMIT
            ? ARENA_APPEND(report->arena, report->modules, report->module_count)
            : NULL;
    if (!module) {
        search->left_out++;
        return;
    }
    *module = (struct report_module){.range = image->range, .path = path, .deleted = deleted};
    module->is_executable = range_contains(image->range, search->layout->program_headers);
    image_read_build_id(image, search->probe, module);
    const ElfW(Phdr) *unwind_table = image_segment(image, PT_GNU_EH_FRAME);
    if (unwind_table)
        module->eh_frame_hdr = image->bias + unwind_table->p_vaddr;
}

/* ---- From the memory map ---- */

static bool maps_segment(const struct report_mapping *mapping, const struct image *image,
                         const ElfW(Phdr) * segment)
{
    return mapping->offset + (image->bias + segment->p_vaddr - mapping->range.start) ==
           segment->p_offset;
}

/* A program can also map an ELF file just to read it. */
static bool is_loaded(const struct report *report, const struct image *image)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const ElfW(Phdr) *segment = &image->segments[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        const struct report_mapping *code =
            report_find_mapping(report, image->bias + segment->p_vaddr);
        return code && code->permissions & MAPPING_EXECUTE &&
               (code->path[0] != '/' || code->deleted || maps_segment(code, image, segment));
    }
    return false;
}

/* Huge-page loaders and unpackers move segments, the first included, to anonymous memory or to a
 * deleted file. Any segment that has stayed names the module's file. NULL if none has. */
static const struct report_mapping *find_file(const struct report *report,
                                              const struct image *image)
{
    const struct report_mapping *found = NULL;
    for (size_t i = 0; i < image->segment_count && (!found || found->deleted); i++) {
        const ElfW(Phdr) *segment = &image->segments[i];
        const struct report_mapping *mapping =
            report_find_mapping(report, image->bias + segment->p_vaddr);
        if (segment->p_type == PT_LOAD && mapping && mapping->path[0] == '/' &&
            maps_segment(mapping, image, segment))
            found = mapping;
    }
    return found;
}

static bool may_begin_module(const struct report_mapping *mapping)
{
    bool is_device = strncmp(mapping->path, "/dev/", 5) == 0 && !strstr(mapping->path, "/shm/") &&
                     !mapping->deleted;
    bool is_anonymous_data = mapping->path[0] != '/' && mapping->permissions & MAPPING_WRITE &&
                             !(mapping->permissions & MAPPING_EXECUTE);
    bool is_kernel_data = strncmp(mapping->path, "[vvar", 5) == 0;
    return mapping->offset == 0 && mapping->permissions & MAPPING_READ &&
           !(mapping->permissions & MAPPING_SHARED) && !is_device && !is_anonymous_data &&
           !is_kernel_data;
}

static void search_mappings(struct search *search)
{
    const struct report *report = search->report;
    struct image image;
    uint64_t covered = 0;
    for (size_t i = 0; i < report->mapping_count; i++) {
        const struct report_mapping *mapping = &report->mappings[i];
        /* The kernel can put the vDSO into the gap between the loader's segments. */
        bool is_vdso = mapping->range.start == search->layout->vdso;
        if ((mapping->range.start < covered && !is_vdso) || !may_begin_module(mapping) ||
            !image_read(&image, search->probe, mapping->range.start) || !is_loaded(report, &image))
            continue;
        const struct report_mapping *file = find_file(report, &image);
        if (is_vdso)
            add_module(search, &image, "[vdso]", false);
        else if (file)
            add_module(search, &image, file->path, file->deleted);
        else if (range_contains(image.range, search->layout->program_headers))
            add_module(search, &image, search->layout->executable, false);
        else
            continue;
        covered = MAX(covered, image.range.end);
    }
}

/* ---- From the loader's list ---- */

/* The segments stand in for the memory map, so that the walker knows where code is. */
static void add_module_and_segments(struct search *search, const struct image *image,
                                    const char *path)
{
    struct report *report = search->report;
    add_module(search, image, path, false);
    for (size_t i = 0; path && i < image->segment_count; i++) {
        const ElfW(Phdr) *segment = &image->segments[i];
        uint64_t start = image->bias + segment->p_vaddr;
        if (segment->p_type == PT_LOAD &&
            ARENA_APPEND(report->arena, report->mappings, report->mapping_count))
            report->mappings[report->mapping_count - 1] = (struct report_mapping){
                {start, start + segment->p_memsz},
                segment->p_offset,
                path,
                (uint8_t)(MAPPING_READ | (segment->p_flags & PF_W ? MAPPING_WRITE : 0) |
                          (segment->p_flags & PF_X ? MAPPING_EXECUTE : 0))};
    }
}

static void search_loader_list(struct search *search)
{
    const struct process_layout *layout = search->layout;
    struct memory_probe *probe = search->probe;
    struct image image;
    struct r_debug loader = {0};
    if (image_read(&image, probe, layout->vdso))
        add_module_and_segments(search, &image, "[vdso]");
    if (image_read(&image, probe, ALIGN_DOWN(layout->program_headers, MEMORY_PAGE))) {
        add_module_and_segments(search, &image, layout->executable);
        memory_read(probe, image_dynamic_value(&image, probe, DT_DEBUG), &loader, sizeof loader);
    }

    struct link_map link = {.l_next = loader.r_map};
    for (size_t i = 0; i < 4 * REPORT_MODULE_LIMIT &&
                       memory_read(probe, (uintptr_t)link.l_next, &link, sizeof link);
         i++) {
        char path[PATH_MAX];
        if (i > 0 && link.l_addr != layout->vdso && image_read(&image, probe, link.l_addr) &&
            memory_read_string(probe, (uintptr_t)link.l_name, path, sizeof path))
            add_module_and_segments(search, &image,
                                    arena_copy(search->report->arena, path, strlen(path)));
    }
}

void process_find_modules(struct report *report, struct memory_probe *probe,
                          const struct process_layout *layout)
{
    struct search search = {report, probe, layout};
    if (report->mapping_count > 0) {
        search_mappings(&search);
    } else {
        REPORT_OMIT(report, "The memory map holds only the modules' segments.");
        report->mappings = NULL;
        search_loader_list(&search);
    }
    report_sort(report);
    if (search.left_out > 0)
        REPORT_OMIT(report, "%zu modules were left out; there was room for %zu.", search.left_out,
                    report->module_count);
}
