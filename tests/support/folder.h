/* A folder of the test's own. Each function aborts if it fails. */
#ifndef FAULTLINE_TESTS_SUPPORT_FOLDER_H
#define FAULTLINE_TESTS_SUPPORT_FOLDER_H

#include <stddef.h>

/* The path of `name` in the folder, which is made on first use and removed at exit. The next call
 * overwrites it. */
const char *folder_path(const char *name);

/* The folder itself. */
const char *folder_root(void);

/* Makes a file, and the folders above it. */
void folder_write(const char *name, const void *bytes, size_t size);

void folder_empty(void);

#endif
