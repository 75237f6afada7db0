/* Whatever loads can be written again, and what we write reads back as it was. */
#include "tests/fuzz/fuzz.h"

#include "report/load.h"
#include "tests/support/describe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool has_as_much(const struct report *copy, const struct report *report)
{
    for (size_t i = 0; i < report->thread_count && i < copy->thread_count; i++)
        if (copy->threads[i].tid != report->threads[i].tid ||
            copy->threads[i].stack.count != report->threads[i].stack.count)
            return false;
    return strcmp(copy->id, report->id) == 0 && copy->thread_count == report->thread_count &&
           copy->module_count == report->module_count &&
           copy->mapping_count == report->mapping_count &&
           copy->memory_count == report->memory_count &&
           copy->annotations.count == report->annotations.count &&
           copy->breadcrumb_count == report->breadcrumb_count &&
           copy->attachment_count == report->attachment_count;
}

/* A damaged dump can say what no writer would, so only the copies must agree in every field. */
static void check_copies(const struct report *report)
{
    struct report *first = rewrite_report(report), *second = rewrite_report(first);
    char *expected = describe_report(first), *found = describe_report(second);
    if (!has_as_much(first, report) || first->damage.count > 0 || strcmp(expected, found) != 0) {
        fprintf(stderr, "%s\n%s\n%s\n", describe_report(report), expected, found);
        abort();
    }
    free(expected);
    free(found);
    report_free(second);
    report_free(first);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct faultline_error error = {0};
    struct report *report = report_load_bytes(bytes, size, "input", &error);
    if (report)
        check_copies(report);
    else if (error.status == FAULTLINE_OK || !strstr(error.message, "input"))
        abort();
    report_free(report);
    return 0;
}
