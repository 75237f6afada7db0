/* Any dump that loads, through the walk, the diagnosis and both views. */
#include "tests/fuzz/fuzz.h"

#include "report/load.h"
#include "tests/fuzz/render.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct report *report = report_load_bytes(bytes, size, "input", NULL);
    if (report)
        render_every_way(report, (struct analysis_options){0});
    report_free(report);
    return 0;
}
