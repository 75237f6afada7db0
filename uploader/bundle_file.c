#include "uploader/bundle_file.h"

#include "report/bundle/chunks.h"
#include "store/scratch.h"
#include "store/store.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool write_atomically(const struct outgoing_report *outgoing, const char *output,
                             struct faultline_error *error)
{
    char folder[PATH_MAX];
    struct store_file file;
    scratch_folder_of(folder, output);
    if (!store_file_begin(&file, folder, error))
        return false;
    if (outgoing_write_bundle(outgoing, file.fd, error))
        return store_file_commit(&file, output, 0, error);
    store_file_discard(&file);
    return false;
}

static bool copy_to(struct file_view zip, const char *output, struct faultline_error *error)
{
    int fd = strcmp(output, "-") == 0
                 ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                 : open(output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0600);
    if (fd < 0)
        return error_from_errno(error, "cannot open %s", output);
    bool copied = chunks_write_to_fd(zip, fd);
    return (close(fd) == 0 && copied) || error_from_errno(error, "cannot write %s", output);
}

/* A zip cannot be written without seeking, so it is made elsewhere first. */
static bool write_to_special_file(const struct outgoing_report *outgoing, const char *output,
                                  struct faultline_error *error)
{
    int fd = scratch_open(outgoing->options.scratch_beside, outgoing->source.size, error);
    if (fd < 0)
        return false;
    struct file_view zip = {0};
    bool written = outgoing_write_bundle(outgoing, fd, error) &&
                   file_map_descriptor(fd, output, &zip, error) && copy_to(zip, output, error);
    file_unmap(&zip);
    close(fd);
    return written;
}

static bool is_same_file(const char *first, const char *second)
{
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

bool bundle_file_save(struct outgoing_options options, const char *output,
                      struct faultline_error *error)
{
    if (is_same_file(options.path, output))
        return error_set(error, FAULTLINE_ERROR_ARGUMENT, "%s is the report itself", output);
    struct stat status;
    bool is_special =
        strcmp(output, "-") == 0 || (lstat(output, &status) == 0 && !S_ISREG(status.st_mode));
    options.scratch_beside = is_special ? options.path : output;
    struct outgoing_report outgoing;
    bool packed = outgoing_open(&outgoing, &options, error) &&
                  (is_special ? write_to_special_file : write_atomically)(&outgoing, output, error);
    outgoing_close(&outgoing);
    return packed;
}
