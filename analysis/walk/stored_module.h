/* The code and the CFI of one of a report's modules. Addresses are the process's. */
#ifndef FAULTLINE_ANALYSIS_WALK_STORED_MODULE_H
#define FAULTLINE_ANALYSIS_WALK_STORED_MODULE_H

#include "report/report.h"
#include "symbolizer/contents.h"

struct stored_module {
    const struct report_module *module; /* NULL until it is opened */
    struct symbols_module *files;       /* NULL if memory ran out */
    Elf *elf;                           /* NULL if no matching binary was found */
    uint64_t bias;                      /* an address in the process minus the same in the file */
    Dwarf_CFI *eh_frame;
    void *image; /* of a module that has no file, as the vDSO; `elf` then reads from it */
    size_t image_size;
};

/* The files that a module was loaded from. NULL if memory ran out. */
struct symbols_module *stored_module_files(struct symbols *symbols,
                                           const struct report_module *module);

void stored_module_open(struct stored_module *stored, const struct report *report,
                        struct symbols *symbols, const struct report_module *module);
void stored_module_close(struct stored_module *stored);

/* The code at an address and how many bytes of it follow, or NULL. */
const uint8_t *stored_module_code(const struct stored_module *stored, uint64_t address,
                                  size_t *size);

/* Like stored_module_code(), but also for the data that cannot have changed, such as tables. */
const uint8_t *stored_module_constants(const struct stored_module *stored, uint64_t address,
                                       size_t *size);

/* Where the first segment of that type was. Fails if there is none. */
bool stored_module_find_segment(const struct stored_module *stored, uint32_t type,
                                struct range *segment);

/* The CFI for an address, to be freed, or NULL. */
Dwarf_Frame *stored_module_find_cfi(const struct stored_module *stored, uint64_t address);

#endif
