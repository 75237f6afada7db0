#include "cli/symbolize/filter.h"
#include "cli/symbolize/filter_print.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

/* With nothing to find, a log must come out as it went in. */
static void pass_through(struct span text)
{
    char *output = NULL;
    size_t size = 0;
    struct filter filter = {.symbols = symbols_open(&(struct symbols_search){0}, NULL),
                            .output = open_memstream(&output, &size)};
    if (!filter.symbols || !filter.output || !filter_text(&filter, text) || fflush(filter.output))
        abort();
    if (!filter.saw_trace && (size != span_length(text) || memcmp(output, text.start, size) != 0))
        abort();
    const struct symbols_frame frames[] = {{"inner", "a.c", 1}, {"outer", .function_start = 8}};
    filter_print_frame(filter.output, text,
                       &(struct symbols_query){0, .frames = frames, .frame_count = COUNT(frames)});
    fclose(filter.output);
    free(output);
    symbols_close(filter.symbols);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span text = {(const char *)data, (const char *)data + size};
    struct pasted_address address;
    pasted_find_address(text, &address);
    pass_through(text);
    while (pasted_next_address(&text, &address))
        continue;
    return 0;
}
