/* Opening an image with libdw. A handle is for one thread, and threads can share an image. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_HANDLE_H
#define FAULTLINE_SYMBOLIZER_DWARF_HANDLE_H

#include "symbolizer/elf/debug_image.h"

#include <elfutils/libdw.h>

/* The image must outlast the handle. Returns NULL if libdw refuses it. */
Dwarf *handle_open(const struct debug_image *image);
void handle_close(Dwarf *dwarf); /* accepts NULL */

/* Describes the failure of the last libdw call on an image, and returns false. The fault may be the
 * library's as well as the file's, so the message quotes libdw and names its version. Clear errno
 * before the call. */
bool handle_fail(const struct debug_image *image, struct faultline_error *error);

#endif
