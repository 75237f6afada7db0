#include "handler/launch/stderr.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LINE_SIZE = 2048 };
#define READY_TIMEOUT (200 * MILLISECOND)

static struct stderr_identity identity_at_load;

__attribute__((constructor)) static void identify_once(void)
{
    static bool is_done;
    if (is_done)
        return;
    is_done = true;
    int saved_errno = errno;
    struct stat status;
    if (fstat(STDERR_FILENO, &status) == 0)
        identity_at_load = (struct stderr_identity){true, status.st_dev, status.st_ino,
                                                    fcntl(STDERR_FILENO, F_GETFL) & O_ACCMODE};
    errno = saved_errno;
}

struct stderr_identity stderr_at_startup(void)
{
    identify_once(); /* the application's constructors may run before ours */
    return identity_at_load;
}

bool stderr_is_safe(const struct stderr_identity *at_startup)
{
    struct stat status;
    int flags = fcntl(STDERR_FILENO, F_GETFL), access_mode = flags & O_ACCMODE;
    if (flags < 0 || access_mode == O_RDONLY || fstat(STDERR_FILENO, &status) != 0)
        return false;
    if (at_startup->is_open && status.st_dev == at_startup->device &&
        status.st_ino == at_startup->inode && access_mode == at_startup->access_mode)
        return true;
    if (S_ISCHR(status.st_mode))
        return isatty(STDERR_FILENO);
    /* dup2() clears this flag, so a descriptor that has it got its number by chance. */
    if (fcntl(STDERR_FILENO, F_GETFD) & FD_CLOEXEC)
        return false;
    return S_ISFIFO(status.st_mode) ||
           (S_ISREG(status.st_mode) && (access_mode == O_WRONLY || flags & O_APPEND));
}

bool stderr_is_ready(void)
{
    return file_wait(STDERR_FILENO, POLLOUT, READY_TIMEOUT);
}

void stderr_print_line(const char *format, ...)
{
    char raw_bytes[LINE_SIZE], line_bytes[LINE_SIZE];
    struct text raw = TEXT_IN(raw_bytes), line = text_begin(line_bytes, sizeof line_bytes - 1);
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&raw, format, arguments);
    va_end(arguments);
    text_append_printable(&line, raw.bytes, raw.length);
    line.bytes[line.length] = '\n';
    file_write_all(STDERR_FILENO, line.bytes, line.length + 1);
}
