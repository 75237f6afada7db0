/* The index of a .dwp file. */
#include "symbolizer/dwarf/package.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct elf_file file = {0};
    struct sections sections = {.file = &file};
    for (enum section section = 0; section < SECTION_COUNT; section++)
        sections.stored[section] = packed_plain((struct file_view){data, size});
    package_select(&sections, (struct file_view){data, size}, 1);
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        struct file_view part = sections.stored[section].bytes;
        if (part.size > 0 && (part.bytes < data || part.bytes + part.size > data + size))
            abort();
    }
    struct buffer strings = {0};
    package_select_strings(&sections, size % 2 ? 4 : 5, 4, &strings);
    buffer_release(&strings);
    return 0;
}
