/* The ranges of generated code that the application has named. */
#include "handler/context/code_names.h"

#include "base/macros.h"
#include "base/text.h"
#include "handler/context/table.h"

#include <faultline/faultline.h>

#include <string.h>

enum { CODE_RANGE_LIMIT = 4096, SLOT_COUNT = CODE_RANGE_LIMIT * TABLE_SLOTS_PER_KEY };

struct code_range {
    struct range range;
    char name[80];
};

RARELY_TOUCHED static TABLE_OF(struct code_range, SLOT_COUNT) storage;
static atomic_int range_count;
#define CODE_RANGES LARGE_TABLE_IN(storage, &range_count)

enum faultline_status faultline_register_code(const void *start, size_t size, const char *name)
{
    struct code_range code = {{(uintptr_t)start, (uintptr_t)start + size}};
    if (!start || !name || code.range.end <= code.range.start)
        return FAULTLINE_ERROR_ARGUMENT;
    text_print(code.name, sizeof code.name, "%s", name);
    return table_set(CODE_RANGES, (uintptr_t)start, &code, sizeof code);
}

enum faultline_status faultline_unregister_code(const void *start)
{
    return start ? table_remove(CODE_RANGES, (uintptr_t)start) : FAULTLINE_ERROR_ARGUMENT;
}

void code_names_read(struct report *report)
{
    struct code_range code;
    /* Most crashes need not touch the table's pages. */
    for (size_t i = 0; range_count != 0 && i < SLOT_COUNT; i++) {
        const char *name = table_read(CODE_RANGES, i, &code)
                               ? arena_copy(report->arena, code.name, strlen(code.name))
                               : NULL;
        if (name && ARENA_APPEND(report->arena, report->code_names, report->code_name_count))
            report->code_names[report->code_name_count - 1] =
                (struct report_code_name){code.range, name, true};
    }
    report_sort(report);
}
