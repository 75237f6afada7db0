/* Loads a shared library without the dynamic loader. The copy brings none of its dependencies,
 * nothing else in the process can bind to it, and the caller supplies everything that it imports.
 *
 * This implements what builds of libunwind need, and refuses a file that needs anything more. */
#ifndef FAULTLINE_UNWINDER_LIBUNWIND_PRIVATE_COPY_H
#define FAULTLINE_UNWINDER_LIBUNWIND_PRIVATE_COPY_H

#include "unwinder/libunwind/dynamic_section.h"

/* Maps and relocates the file, and runs none of its code. Returns NULL, or else why the file was
 * refused, in which case nothing is left mapped. */
const char *private_copy_open(struct dynamic_section *library, int fd, symbol_importer *import);

#endif
