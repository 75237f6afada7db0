#include "store/scratch.h"

#include "base/macros.h"
#include "store/store.h"

#include <sys/mman.h>
#include <unistd.h>

#define IN_MEMORY_LIMIT (4 * MIB)

void scratch_folder_of(char folder[PATH_MAX], const char *path)
{
    text_print(folder, PATH_MAX, "%.*s.", text_folder_length(path), path);
    int length = text_folder_length(folder);
    if (length > 1)
        folder[length - 1] = '\0';
}

int scratch_open_in_memory(struct faultline_error *error)
{
    int fd = memfd_create("scratch", MFD_CLOEXEC);
    if (fd < 0)
        error_from_errno(error, "cannot create a temporary file");
    return fd;
}

int scratch_open(const char *beside, size_t expected_size, struct faultline_error *error)
{
    if (expected_size <= IN_MEMORY_LIMIT)
        return scratch_open_in_memory(error);
    char folder[PATH_MAX];
    struct store_file file;
    scratch_folder_of(folder, beside);
    if (!store_file_begin(&file, folder, error))
        return -1;
    unlink(file.partial_path);
    return file.fd;
}
