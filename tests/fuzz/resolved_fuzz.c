/* The .resolved companion, read for a small fixed report and then shown. */
#include "tests/fuzz/fuzz.h"

#include "analysis/resolved.h"
#include "base/macros.h"
#include "store/listing/headline.h"
#include "tests/fuzz/render.h"

#include <signal.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct arena arena = {.supplier = &arena_heap};
    struct frame frames[] = {{0x1010, .flags = FRAME_EXACT_PC}, {0x1021, .trust = TRUST_CFI}};
    struct report_thread thread = {
        1, "main", .stack = {frames, COUNT(frames), .stop_reason = STOP_END_OF_STACK}};
    struct report_module module = {{0x1000, 0x2000}, "/app", .is_executable = true};
    struct report report;
    report_init(&report, &arena);
    report.signal = (struct report_signal){SIGABRT, SI_TKILL};
    report.crashed_thread = report.threads = &thread;
    report.modules = &module;
    report.thread_count = report.module_count = 1;

    headline_parse(&arena, (const char *)bytes, size, &(struct headline){0});
    render_every_way(&report, (struct analysis_options){.resolved = bytes,
                                                        .resolved_size = size,
                                                        .frames_only = size % 2});
    arena_release(&arena);
    return 0;
}
