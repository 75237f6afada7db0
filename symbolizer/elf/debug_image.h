/* An ELF file in memory whose DWARF sections are not compressed.
 *
 * Given a compressed file, libdw would decompress every section, slowly, and before 0.189 not at
 * all for zstd. So it gets an image: the file itself if nothing in it is compressed, and otherwise
 * a new ELF file that holds only the DWARF sections. */
#ifndef FAULTLINE_SYMBOLIZER_ELF_DEBUG_IMAGE_H
#define FAULTLINE_SYMBOLIZER_ELF_DEBUG_IMAGE_H

#include "symbolizer/elf/sections.h"

struct debug_image {
    struct sections source;
    struct file_view elf;
    struct file_view sections[SECTION_COUNT]; /* within `elf`; zeros until they are loaded */
    unsigned loaded;
    bool is_allocated;
};

/* Decompresses a set of the source's sections. Start an image as {.source = sections}; without a
 * file it stays empty. After a failure, the sections that did load can still be read. */
bool debug_image_load(struct debug_image *image, unsigned wanted, struct faultline_error *error);
void debug_image_release(struct debug_image *image);

#endif
