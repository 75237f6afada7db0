/* A perf map. It is read from the end in chunks, so a chunk that ends inside it must change
 * nothing.
 */
#include "tests/fuzz/fuzz.h"

#include "base/file.h"
#include "base/macros.h"
#include "report/perf_map.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CHUNK_SIZE = 64 * KIB };

static struct report name_frames(struct arena *arena, int fd, uint64_t size)
{
    struct frame frames[] = {{0x1010, .flags = FRAME_EXACT_PC}, {0x1021}, {1}, {UINT64_MAX}};
    struct report_thread thread = {.stack = {frames, COUNT(frames)}};
    struct report report = {arena, .threads = &thread, .thread_count = 1};
    perf_map_name_frames(&report, fd, size, UINT64_MAX);
    if (report.code_name_count > COUNT(frames) || report.omissions.count > 0)
        abort();
    return (struct report){.code_names = report.code_names,
                           .code_name_count = report.code_name_count};
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct arena arena = {.supplier = &arena_heap};
    int fd = memfd_create("map", MFD_CLOEXEC);
    size_t padded = CHUNK_SIZE + (size = MIN(size, CHUNK_SIZE / 2)) / 2;
    if (!file_write_all(fd, bytes, size) || !file_write_all(fd, "\n", 1) ||
        ftruncate(fd, (off_t)padded) != 0)
        abort();
    struct report whole = name_frames(&arena, fd, size), split = name_frames(&arena, fd, padded);
    if (split.code_name_count != whole.code_name_count)
        abort();
    for (size_t i = 0; i < whole.code_name_count; i++)
        if (strcmp(whole.code_names[i].name, split.code_names[i].name) != 0)
            abort();
    close(fd);
    arena_release(&arena);
    return 0;
}
