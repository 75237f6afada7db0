/* The ranges of generated code that the application has named. */
#include "handler/context/code_names.h"

#include "base/macros.h"
#include "base/table.h"
#include "base/text.h"

#include <faultline/faultline.h>

#include <errno.h>
#include <string.h>

enum { CODE_RANGE_LIMIT = 4096, SLOT_COUNT = CODE_RANGE_LIMIT * TABLE_SLOTS_PER_KEY };

struct code_range {
    struct range range;
    char name[80];
};

typedef TABLE_OF(struct code_range, SLOT_COUNT) code_table;

/* It takes 2 MiB and few programs generate code, so it is mapped when the first range is named. */
static code_table *_Atomic storage;
static atomic_int range_count;
#define CODE_RANGES LARGE_TABLE_IN(*storage, &range_count)

static bool map_storage(void)
{
    int saved_errno = errno;
    code_table *pages = storage ? NULL : arena_pages.acquire(sizeof *pages);
    if (pages && !atomic_compare_exchange_strong(&storage, &(code_table *){NULL}, pages))
        arena_pages.release(pages, sizeof *pages);
    errno = saved_errno;
    return storage != NULL;
}

enum faultline_status faultline_register_code(const void *start, size_t size, const char *name)
{
    struct code_range code = {{(uintptr_t)start, (uintptr_t)start + size}};
    if (!start || !name || code.range.end <= code.range.start)
        return FAULTLINE_ERROR_ARGUMENT;
    if (!map_storage())
        return FAULTLINE_ERROR_MEMORY;
    text_print(code.name, sizeof code.name, "%s", name);
    return table_set(CODE_RANGES, (uintptr_t)start, &code, sizeof code);
}

enum faultline_status faultline_unregister_code(const void *start)
{
    if (!start)
        return FAULTLINE_ERROR_ARGUMENT;
    return storage ? table_remove(CODE_RANGES, (uintptr_t)start) : FAULTLINE_ERROR_NOT_FOUND;
}

void code_names_read(struct report *report)
{
    struct code_range code;
    for (size_t i = 0; storage && range_count != 0 && i < SLOT_COUNT; i++) {
        const char *name = table_read(CODE_RANGES, i, &code)
                               ? arena_copy(report->arena, code.name, strlen(code.name))
                               : NULL;
        if (name && ARENA_APPEND(report->arena, report->code_names, report->code_name_count))
            report->code_names[report->code_name_count - 1] =
                (struct report_code_name){code.range, name, true};
    }
    report_sort(report);
}
