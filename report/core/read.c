#include "report/core/read.h"

#include "base/macros.h"
#include "report/core/modules.h"
#include "report/core/notes.h"

static void read_segments(struct core *core, Elf *elf, const uint8_t *bytes, size_t size)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (!core_add_segment(core, &segment) || segment.p_offset >= size)
            continue;
        uint64_t present = MIN(MIN(segment.p_filesz, segment.p_memsz), size - segment.p_offset);
        core_add_memory(core, (struct range){segment.p_vaddr, segment.p_vaddr + present},
                        bytes + segment.p_offset);
    }
    report_sort(core->report);
    report_bound_memory(core->report, size);
}

bool core_read(struct report *report, const uint8_t *bytes, size_t size, const char *name,
               struct faultline_error *error)
{
    struct core core;
    elf_version(EV_CURRENT);
    /* libelf writes to an image only when it is asked to update it. */
    Elf *elf = elf_memory((char *)bytes, size);
    bool is_core = core_begin(&core, report, elf, name, error);
    if (is_core) {
        read_segments(&core, elf, bytes, size);
        core_read_notes(&core, elf, size);
        core_find_modules(&core);
    }
    elf_end(elf);
    return is_core && core_finish(&core, size, name, error);
}
