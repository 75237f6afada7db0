/* Nameless files, which vanish however the process ends. */
#ifndef FAULTLINE_STORE_SCRATCH_H
#define FAULTLINE_STORE_SCRATCH_H

#include "base/error.h"

#include <limits.h>
#include <stddef.h>

/* Returns a descriptor, or -1. A small file is kept in memory, so that a full disk does not stop
 * it; a large one goes in the folder that holds `beside`. */
int scratch_open(const char *beside, size_t expected_size, struct faultline_error *error);
int scratch_open_in_memory(struct faultline_error *error);

/* The folder that holds `path`. */
void scratch_folder_of(char folder[PATH_MAX], const char *path);

#endif
