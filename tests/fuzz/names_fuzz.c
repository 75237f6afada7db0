/* A symbol, through the demanglers and each way to a short name. */
#include "tests/fuzz/fuzz.h"

#include "symbolizer/demangle.h"
#include "symbolizer/names/short_name.h"

#include <stdlib.h>
#include <string.h>

static void check_short_name(const char *name)
{
    if (name && !name[0])
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct arena arena = {.supplier = &arena_heap};
    char *symbol = strndup((const char *)bytes, size);
    if (!symbol || !demangle_type(&arena, symbol) || !demangle_function(&arena, symbol))
        abort();
    check_short_name(short_name_from_symbol(&arena, symbol));
    check_short_name(short_name_from_demangled(&arena, demangle_symbol(&arena, symbol)));
    free(symbol);
    arena_release(&arena);
    return 0;
}
