/* A file of /proc. Each line that parses as a mapping must parse alike once it is formatted. */
#include "tests/fuzz/fuzz.h"

#include "handler/arch/native.h"
#include "report/maps.h"
#include "report/process/proc.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static void check_mapping(struct arena *arena, const struct report_mapping *mapping)
{
    char bytes[2 * PATH_MAX];
    struct text line = TEXT_IN(bytes);
    struct report report = {arena};
    maps_format_line(&line, mapping);
    if (maps_parse(&report, line.bytes, line.length) != 0 || report.mapping_count != 1)
        abort();
    const struct report_mapping *copy = report.mappings;
    if (memcmp(&copy->range, &mapping->range, sizeof copy->range) != 0 ||
        copy->offset != mapping->offset || copy->permissions != mapping->permissions ||
        (strlen(mapping->path) <= PATH_MAX &&
         (copy->deleted != mapping->deleted || strcmp(copy->path, mapping->path) != 0)))
        abort();
}

static void read_fields(const uint8_t *bytes, size_t size)
{
    char *text = strndup((const char *)bytes, size);
    const char *state = proc_field(text, "State:");
    if (state && (state < text || state > text + strlen(text)))
        abort();
    proc_field_number(text, "SigBlk:", 16);
    proc_field_number(text, "oom_kill ", 10);
    proc_stat_number(text, 22);
    struct registers registers = {0};
    if (proc_parse_position(text, native_cpu, &registers) && !registers.value[native_cpu->pc])
        abort();
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct arena arena = {.supplier = &arena_heap};
    struct report report = {&arena};
    maps_parse(&report, arena_copy(&arena, bytes, size), size);
    report_sort(&report);
    for (size_t i = 0; i < report.mapping_count; i++) {
        check_mapping(&arena, &report.mappings[i]);
        if (report_find_mapping(&report, report.mappings[i].range.start) != &report.mappings[i])
            abort();
    }
    read_fields(bytes, size);
    arena_release(&arena);
    return 0;
}
