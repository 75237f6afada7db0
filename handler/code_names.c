/* The ranges of generated code that the application has named. */
#include "base/macros.h"
#include "handler/capture.h"
#include "handler/table.h"

#include <string.h>

enum { CODE_RANGE_LIMIT = 4096 };

struct code_range {
    struct range range;
    char name[80];
};

RARELY_TOUCHED static TABLE_OF(struct code_range, CODE_RANGE_LIMIT) code_ranges;
static atomic_bool in_use; /* spares most crashes from touching the table's pages */

enum faultline_status faultline_register_code(const void *start, size_t size, const char *name)
{
    struct code_range code = {{(uintptr_t)start, (uintptr_t)start + size}};
    if (!start || !name || code.range.end <= code.range.start)
        return FAULTLINE_ERROR_ARGUMENT;
    text_print(code.name, sizeof code.name, "%s", name);
    in_use = true;
    return table_set(TABLE_IN(code_ranges), (uintptr_t)start, &code, sizeof code);
}

enum faultline_status faultline_unregister_code(const void *start)
{
    return start ? table_remove(TABLE_IN(code_ranges), (uintptr_t)start) : FAULTLINE_ERROR_ARGUMENT;
}

void capture_code_names(struct capture *capture)
{
    struct report *report = &capture->report;
    struct code_range code;
    for (size_t i = 0; in_use && i < CODE_RANGE_LIMIT; i++) {
        const char *name = table_read(TABLE_IN(code_ranges), i, &code)
                               ? arena_copy(report->arena, code.name, strlen(code.name))
                               : NULL;
        if (name && ARENA_APPEND(report->arena, report->code_names, report->code_name_count))
            report->code_names[report->code_name_count - 1] =
                (struct report_code_name){code.range, name, true};
    }
    report_sort(report);
}
