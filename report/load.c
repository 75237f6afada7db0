#include "report/load.h"

#include "base/file.h"
#include "base/text.h"
#include "report/core/read.h"
#include "report/minidump/read.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_LIMIT = 4096 };

struct loaded_report {
    struct report report;
    struct arena arena;
    struct file_view file; /* empty if the bytes are the caller's */
};

static void truncate_name(struct report *report, const char **name)
{
    if (strnlen(*name, NAME_LIMIT + 1) <= NAME_LIMIT)
        return;
    const char *cut = arena_copy(report->arena, *name, NAME_LIMIT);
    *name = cut ? cut : "";
    report_note(report, &report->damage, "Some names were cut to %d bytes, which is the limit.",
                NAME_LIMIT);
}

/* These are repeated for every frame, so that a long one would multiply a small file's cost. */
static void truncate_names(struct report *report)
{
    for (size_t i = 0; i < report->module_count; i++)
        truncate_name(report, &report->modules[i].path);
    for (size_t i = 0; i < report->mapping_count; i++)
        truncate_name(report, &report->mappings[i].path);
    for (size_t i = 0; i < report->code_name_count; i++)
        truncate_name(report, &report->code_names[i].name);
}

struct report *report_create(struct faultline_error *error)
{
    struct loaded_report *loaded = calloc(1, sizeof *loaded);
    if (!loaded) {
        error_out_of_memory(error);
        return NULL;
    }
    loaded->arena.supplier = &arena_heap;
    report_init(&loaded->report, &loaded->arena);
    return &loaded->report;
}

bool report_finish_loading(struct report *report, struct faultline_error *error)
{
    report_sort(report);
    truncate_names(report);
    const struct report_module *executable = report_executable(report);
    if (!report->product[0] && executable)
        report->product = text_base_name(executable->path);
    return !report->arena->exhausted || error_out_of_memory(error);
}

struct report *report_load_bytes(const void *bytes, size_t size, const char *name,
                                 struct faultline_error *error)
{
    struct report *report = report_create(error);
    bool is_elf = size >= SELFMAG && memcmp(bytes, ELFMAG, SELFMAG) == 0;
    if (report && (is_elf ? core_read : minidump_read)(report, bytes, size, name, error) &&
        report_finish_loading(report, error))
        return report;
    report_free(report);
    return NULL;
}

static struct report *load_view(struct file_view *file, const char *name,
                                struct faultline_error *error)
{
    struct report *report = report_load_bytes(file->bytes, file->size, name, error);
    if (!report) {
        file_unmap(file);
        return NULL;
    }
    ((struct loaded_report *)report)->file = *file;
    if (report->time == 0)
        report->time = file->modified; /* a core file records none */
    return report;
}

struct report *report_load_descriptor(int fd, const char *name, struct faultline_error *error)
{
    struct file_view file;
    return file_map_descriptor(fd, name, &file, error) ? load_view(&file, name, error) : NULL;
}

struct report *report_load(const char *path, struct faultline_error *error)
{
    struct file_view file;
    return file_map(path, &file, error) ? load_view(&file, path, error) : NULL;
}

void report_free(struct report *report)
{
    struct loaded_report *loaded = (struct loaded_report *)report;
    if (!loaded)
        return;
    arena_release(&loaded->arena);
    file_unmap(&loaded->file);
    free(loaded);
}
