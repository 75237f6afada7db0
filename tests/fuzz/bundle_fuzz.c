/* A zip, as the collector and `faultline show` unpack it. */
#include "tests/fuzz/fuzz.h"

#include "report/bundle/bundle.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    enum { LIMIT = 256 * KIB };
    struct faultline_error error;
    int fd = memfd_create("unpacked", MFD_CLOEXEC);
    bundle_recognize(bytes, size);
    bundle_extract((struct file_view){bytes, size}, "input", LIMIT, fd, fd, &error);
    if (lseek(fd, 0, SEEK_END) > LIMIT)
        abort();
    close(fd);
    return 0;
}
