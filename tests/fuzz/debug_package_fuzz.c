/* The index of a .dwp file. */
#include "symbolizer/dwarf/package.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct elf_file file = {0};
    struct sections sections = {.file = &file};
    for (enum section section = 0; section < SECTION_COUNT; section++)
        sections.bytes[section] = (struct file_view){data, size};
    package_select(&sections, 1);
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        struct file_view part = sections.bytes[section];
        if (part.size > 0 && (part.bytes < data || part.bytes + part.size > data + size))
            abort();
    }
    return 0;
}
