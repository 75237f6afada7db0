#include "symbolizer/dwarf/debug_info.h"

#include <errno.h>

/* There is always a shared image, if only an empty one, or libdw would open whatever path the
 * module's file names. libdw refuses a file without entries, lines or frames, and a dwz file may
 * hold only strings, so such an image gets an empty .debug_frame. */
void debug_info_begin(struct debug_info *info, const struct elf_file *own,
                      const struct elf_file *shared)
{
    static const uint8_t no_frames[4];
    info->own.source = sections_find(own, false);
    struct sections *source = &info->shared.source;
    *source = shared ? sections_find(shared, false) : (struct sections){.file = own};
    if (source->stored[SECTION_INFO].inflated_size == 0) {
        source->stored[SECTION_FRAME] =
            packed_plain((struct file_view){no_frames, sizeof no_frames});
        source->is_plain_file = false;
    }
}

bool debug_info_load(struct debug_info *info, unsigned wanted, struct faultline_error *error)
{
    bool has_shared = debug_image_load(&info->shared, wanted, error);
    return debug_image_load(&info->own, wanted, error) && has_shared;
}

void debug_info_release(struct debug_info *info)
{
    debug_image_release(&info->own);
    debug_image_release(&info->shared);
}

static Dwarf *open_image(const struct debug_image *image, struct faultline_error *error)
{
    errno = 0;
    Dwarf *dwarf = handle_open(image);
    if (!dwarf)
        handle_fail(image, error);
    return dwarf;
}

Dwarf *debug_info_open(const struct debug_info *info, struct faultline_error *error)
{
    Dwarf *own = open_image(&info->own, error);
    Dwarf *shared = own ? open_image(&info->shared, error) : NULL;
    if (!shared) {
        handle_close(own);
        return NULL;
    }
    dwarf_setalt(own, shared);
    return own;
}

void debug_info_close(Dwarf *dwarf)
{
    Dwarf *shared = dwarf ? dwarf_getalt(dwarf) : NULL;
    handle_close(dwarf);
    handle_close(shared);
}
