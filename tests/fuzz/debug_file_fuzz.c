/* A debug file, identified and indexed as the collector does with an upload. */
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"
#include "symbolizer/contents.h"
#include "symbolizer/debug_file.h"
#include "symbolizer/index.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void read_module(struct symbols_module *module)
{
    struct symbols_query queries[256];
    for (size_t i = 0; i < COUNT(queries); i++)
        queries[i].offset = 0x1000 + 5 * i;
    symbols_look_up(module, queries, COUNT(queries));
    symbols_module_status(module);
    size_t size;
    symbols_bytes(module, queries[0].offset, &size, NULL);
    symbols_debug_frame(module);
    struct answer_writer writer = {0};
    struct file_view parts[ANSWER_WRITER_PARTS];
    index_build(module, &writer);
    answer_writer_finish(&writer, parts, NULL);
    answer_writer_release(&writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[32];
    int fd = memfd_create("module", MFD_CLOEXEC);
    struct symbols *symbols = symbols_open(&(struct symbols_search){0}, NULL);
    if (fd < 0 || !symbols || !file_write_all(fd, data, size))
        abort();
    text_print(path, sizeof path, "/proc/self/fd/%d", fd);
    debug_file_identify(path, &(struct debug_file_identity){0}, NULL);
    struct symbols_module *module = symbols_module_from_file(symbols, path, NULL);
    if (module)
        read_module(module);
    symbols_close(symbols);
    close(fd);
    return 0;
}
