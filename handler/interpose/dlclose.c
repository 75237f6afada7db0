/* Wraps dlclose(), so that a report can name the library that used to be at a faulting address.
 * One call can unload several libraries or none, so the loader's lists before and after it are
 * compared. Only the shared libraries contain this file. */
#include "base/macros.h"
#include "base/text.h"
#include "handler/context/unloaded_modules.h"
#include "handler/interpose/next.h"

#include <faultline/error.h>

#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

struct snapshot {
    struct entry {
        const void *headers; /* identifies the module; NULL once it is seen to be still loaded */
        struct unloaded_module module;
    } * entries;
    size_t count, capacity;
    size_t cursor; /* where the comparison goes on: both lists are in the same order */
};

static struct range loaded_range(const struct dl_phdr_info *info)
{
    struct range range = {UINT64_MAX, 0};
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD)
            continue;
        range.start = MIN(range.start, info->dlpi_addr + segment->p_vaddr);
        range.end = MAX(range.end, info->dlpi_addr + segment->p_vaddr + segment->p_memsz);
    }
    return range;
}

static int count_module(struct dl_phdr_info *info, size_t size, void *snapshot)
{
    (void)info, (void)size;
    ((struct snapshot *)snapshot)->capacity++;
    return 0;
}

static int copy_module(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct snapshot *snapshot = argument;
    struct entry *entry = &snapshot->entries[snapshot->count++];
    const char *path = info->dlpi_name ? info->dlpi_name : "";
    if (strlen(path) >= sizeof entry->module.path)
        path = text_base_name(path);
    entry->headers = info->dlpi_phdr;
    entry->module.range = loaded_range(info);
    memcpy(entry->module.path, path, MIN(strlen(path) + 1, sizeof entry->module.path));
    return snapshot->count == snapshot->capacity;
}

static int cross_off_module(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct snapshot *snapshot = argument;
    for (size_t i = snapshot->cursor; i < snapshot->count; i++) {
        if (snapshot->entries[i].headers == info->dlpi_phdr) {
            snapshot->entries[i].headers = NULL;
            snapshot->cursor = i + 1;
            break;
        }
    }
    return 0;
}

/* The snapshot is empty if memory runs out. */
static struct snapshot take_snapshot(void)
{
    int saved_errno = errno;
    struct snapshot snapshot = {0};
    dl_iterate_phdr(count_module, &snapshot);
    if (snapshot.capacity > 0)
        snapshot.entries = malloc(snapshot.capacity * sizeof *snapshot.entries);
    if (snapshot.entries)
        dl_iterate_phdr(copy_module, &snapshot);
    errno = saved_errno;
    return snapshot;
}

static void record_unloaded_since(struct snapshot *snapshot)
{
    int saved_errno = errno;
    dl_iterate_phdr(cross_off_module, snapshot);
    for (size_t i = 0; i < snapshot->count; i++) {
        if (snapshot->entries[i].headers)
            unloaded_modules_add(&snapshot->entries[i].module);
    }
    free(snapshot->entries);
    errno = saved_errno;
}

FAULTLINE_API int dlclose(void *handle)
{
    static void *_Atomic next;
    int (*real_dlclose)(void *) = interpose_next(&next, "dlclose");
    if (!real_dlclose)
        return -1;
    struct snapshot snapshot = take_snapshot();
    int result = real_dlclose(handle);
    record_unloaded_since(&snapshot);
    return result;
}
