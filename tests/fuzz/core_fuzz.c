/* A core, as a file and as a stream, on to the report that `faultline import` would store. */
#include "base/file.h"
#include "report/condense.h"
#include "report/core/stream.h"
#include "report/load.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/describe.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void condense_and_free(struct report *report)
{
    if (report && report_condense(report, (struct condense_options){true, true}))
        report_free(rewrite_report(report));
    report_free(report);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    condense_and_free(report_load_bytes(bytes, size, "core", NULL));
    int fd = memfd_create("core", MFD_CLOEXEC);
    if (!file_write_all(fd, bytes, size) || lseek(fd, 0, SEEK_SET) != 0)
        abort();
    condense_and_free(core_stream_load(fd, "core", NULL, NULL));
    close(fd);
    return 0;
}
