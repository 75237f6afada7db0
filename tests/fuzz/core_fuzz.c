/* A core file, through the reader and on to the report that `faultline import` would store. */
#include "report/condense.h"
#include "report/load.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/describe.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct report *report = report_load_bytes(bytes, size, "core", NULL);
    if (report && report_condense(report, (struct condense_options){true, true}))
        report_free(rewrite_report(report));
    report_free(report);
    return 0;
}
