/* The memory map and the loaded modules, without the loader's lock: from /proc, or in a jail from
 * the loader's list as debuggers read it. */
#include "base/file.h"
#include "base/macros.h"
#include "handler/capture/capture.h"
#include "handler/capture/image.h"
#include "handler/emulator.h"
#include "report/maps.h"

#include <string.h>
#include <sys/auxv.h>

#define MAPS_SIZE_LIMIT (32 * MIB)

struct module_search {
    struct capture *capture;
    size_t left_out;
};

static void add_module(struct module_search *search, const struct image *image, const char *path,
                       bool deleted)
{
    struct report *report = &search->capture->report;
    struct report_module *module =
        path && report->module_count < REPORT_MODULE_LIMIT
            ? ARENA_APPEND(report->arena, report->modules, report->module_count)
            : NULL;
    if (!module) {
        search->left_out++;
        return;
    }
    *module = (struct report_module){.range = image->range, .path = path, .deleted = deleted};
    module->is_executable = range_contains(image->range, getauxval(AT_PHDR));
    image_read_build_id(image, &search->capture->probe, module);
    const ElfW(Phdr) *unwind_table = image_segment(image, PT_GNU_EH_FRAME);
    if (unwind_table)
        module->eh_frame_hdr = image->bias + unwind_table->p_vaddr;
}

static bool read_mappings(struct capture *capture)
{
    struct report *report = &capture->report;
    size_t size = 0;
    char *text = file_read_whole(report->arena, "/proc/self/maps", MAPS_SIZE_LIMIT, &size);
    if (size == 0 && !emulator_is_present) /* as it is once the main thread has exited */
        text = file_read_whole(report->arena, "/proc/thread-self/maps", MAPS_SIZE_LIMIT, &size);
    if (!text)
        return false;
    size_t left_out = maps_parse(report, text, size);
    report_sort(report);
    /* Memory ran out, or the limit was reached: what is missing may be any stack or module. */
    if (left_out > 0 || size == MAPS_SIZE_LIMIT) {
        CAPTURE_OMIT(capture, "The memory map was left out: it was too large.");
        report->mapping_count = 0;
    }
    return report->mapping_count > 0;
}

/* A program can also map an ELF file just to read it. */
static bool is_loaded(const struct report *report, const struct image *image)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const ElfW(Phdr) *segment = &image->segments[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        uint64_t address = image->bias + segment->p_vaddr;
        const struct report_mapping *code = report_find_mapping(report, address);
        /* Code that was moved to huge pages has no file. */
        return code && code->permissions & MAPPING_EXECUTE &&
               (code->path[0] != '/' || code->deleted ||
                code->offset + (address - code->range.start) == segment->p_offset);
    }
    return false;
}

static bool may_begin_module(const struct report_mapping *mapping)
{
    bool is_file = mapping->path[0] == '/' &&
                   (strncmp(mapping->path, "/dev/", 5) != 0 || strstr(mapping->path, "/shm/"));
    return mapping->offset == 0 && mapping->permissions & MAPPING_READ &&
           !(mapping->permissions & MAPPING_SHARED) &&
           (is_file || mapping->range.start == getauxval(AT_SYSINFO_EHDR));
}

static void find_modules_in_mappings(struct module_search *search)
{
    const struct report *report = &search->capture->report;
    struct image image;
    uint64_t covered = 0;
    for (size_t i = 0; i < report->mapping_count; i++) {
        const struct report_mapping *mapping = &report->mappings[i];
        if (mapping->range.start >= covered && may_begin_module(mapping) &&
            image_read(&image, &search->capture->probe, mapping->range.start) &&
            is_loaded(report, &image)) {
            add_module(search, &image, mapping->path[0] == '/' ? mapping->path : "[vdso]",
                       mapping->deleted);
            covered = image.range.end;
        }
    }
}

/* Stands in for the memory map, so that the walker knows where code is. */
static void add_module_and_segments(struct module_search *search, const struct image *image,
                                    const char *path)
{
    struct report *report = &search->capture->report;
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

static void find_modules_in_loader(struct module_search *search)
{
    struct capture *capture = search->capture;
    struct memory_probe *probe = &capture->probe;
    struct image image;
    struct r_debug loader = {0};
    uint64_t vdso = getauxval(AT_SYSINFO_EHDR);
    if (image_read(&image, probe, vdso))
        add_module_and_segments(search, &image, "[vdso]");
    if (image_read(&image, probe, ALIGN_DOWN(getauxval(AT_PHDR), MEMORY_PAGE))) {
        add_module_and_segments(search, &image, capture->settings->executable);
        memory_read(probe, image_dynamic_value(&image, probe, DT_DEBUG), &loader, sizeof loader);
    }

    struct link_map link = {.l_next = loader.r_map};
    for (size_t i = 0; i < 4 * REPORT_MODULE_LIMIT &&
                       memory_read(probe, (uintptr_t)link.l_next, &link, sizeof link);
         i++) {
        char path[PATH_MAX];
        if (i > 0 && link.l_addr != vdso && image_read(&image, probe, link.l_addr) &&
            memory_read_string(probe, (uintptr_t)link.l_name, path, sizeof path))
            add_module_and_segments(search, &image,
                                    arena_copy(capture->report.arena, path, strlen(path)));
    }
}

void capture_modules(struct capture *capture)
{
    struct module_search search = {capture};
    if (read_mappings(capture)) {
        find_modules_in_mappings(&search);
    } else {
        CAPTURE_OMIT(capture, "The memory map holds only the modules' segments.");
        find_modules_in_loader(&search);
    }
    report_sort(&capture->report);
    if (search.left_out > 0)
        CAPTURE_OMIT(capture, "%zu modules were left out; there was room for %zu.", search.left_out,
                     capture->report.module_count);
}
