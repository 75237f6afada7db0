#include "handler/walk/loaded_modules.h"

#include "report/process/image.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

struct loaded_module {
    struct cfi_module cfi;
    const struct link_map *link_map;
};

static uintptr_t loader_address;

#ifdef DLFO_EH_SEGMENT_TYPE
static void prepare_search(void) {}

static bool find(uint64_t address, struct loaded_module *module)
{
    struct dl_find_object object;
    if (_dl_find_object((void *)(uintptr_t)address, &object) != 0)
        return false;
    struct range range = {(uintptr_t)object.dlfo_map_start, (uintptr_t)object.dlfo_map_end};
    *module =
        (struct loaded_module){{range, (uintptr_t)object.dlfo_eh_frame}, object.dlfo_link_map};
    return true;
}
#else
enum { MODULE_LIMIT = 1 << 16 }; /* the loader's list may be damaged */

static uintptr_t program_address;
static const struct link_map *first_link_map;

static void prepare_search(void)
{
    const struct r_debug *debug = dlsym(RTLD_DEFAULT, "_r_debug");
    first_link_map = debug ? debug->r_map : NULL;
    program_address = getauxval(AT_PHDR) & -(uintptr_t)MEMORY_PAGE;
}

/* Before glibc 2.35 there is only the list for debuggers, which other threads may be changing. The
 * module's own headers therefore have the last word. */
static bool find(uint64_t address, struct loaded_module *module)
{
    struct memory_probe probe = {0};
    struct link_map entry;
    uintptr_t nearest = 0;
    const struct link_map *at = first_link_map;
    for (int i = 0; i < MODULE_LIMIT && memory_read(&probe, (uintptr_t)at, &entry, sizeof entry);
         i++, at = entry.l_next) {
        uintptr_t start = at == first_link_map ? program_address : entry.l_addr;
        if (start <= address && start > nearest) {
            nearest = start;
            module->link_map = at;
        }
    }
    struct image image;
    if (nearest == 0 || !image_read(&image, &probe, nearest))
        return false;
    const ElfW(Phdr) *index = image_segment(&image, PT_GNU_EH_FRAME);
    module->cfi = (struct cfi_module){image.range, index ? image.bias + index->p_vaddr : 0};
    return range_contains(image.range, address);
}
#endif

void loaded_modules_prepare(void)
{
    loader_address = getauxval(AT_BASE);
    prepare_search();
}

bool loaded_modules_find(uint64_t address, struct cfi_module *module)
{
    struct loaded_module found;
    if (!find(address, &found))
        return false;
    *module = found.cfi;
    return true;
}

/* The modules up to the loader in its list came with the program, and are never unloaded. */
static bool is_permanent(const struct loaded_module *module)
{
    struct loaded_module loader;
    if (range_contains(module->cfi.range, (uintptr_t)&loader_address))
        return true;
    const struct link_map *earlier = find(loader_address, &loader) ? loader.link_map : NULL;
    while (earlier && earlier != module->link_map)
        earlier = earlier->l_prev;
    return earlier != NULL;
}

/* The id must be in the first page, which is readable in whichever module takes this one's place.
 */
bool loaded_modules_find_id_index(uint64_t address, unsigned *id_index)
{
    struct loaded_module module;
    *id_index = 0;
    if (!find(address, &module))
        return false;
    if (is_permanent(&module))
        return true;
    struct memory_probe probe = {0};
    struct image image;
    if (!image_read(&image, &probe, module.cfi.range.start))
        return false;
    struct range id = image_find_build_id(&image, &probe);
    *id_index = (unsigned)(id.start - image.range.start) / 4;
    return range_size(id) >= sizeof(uint64_t) && id.end - image.range.start <= MEMORY_PAGE;
}

uint64_t loaded_modules_read_id(uint64_t address, unsigned id_index)
{
    struct loaded_module module;
    uint64_t id;
    if (4 * id_index > MEMORY_PAGE - sizeof id || !find(address, &module))
        return 0;
    uintptr_t start = (uintptr_t)module.cfi.range.start;
    memcpy(&id, (const char *)start + 4 * (size_t)id_index, sizeof id);
    return id + start * UINT64_C(0x9e3779b97f4a7c15);
}
