/* Three versions, one a line. Sorting needs their order to be a total one. */
#include "tests/fuzz/fuzz.h"

#include "base/sort.h"
#include "collector/index/version.h"

#include <stdlib.h>
#include <string.h>

enum { NAME_COUNT = 3 };

static int compare(const char *a, const char *b)
{
    int order = version_compare((struct version){a, (int64_t)strlen(a)},
                                (struct version){b, (int64_t)strlen(b)});
    return SORT_ORDER(order, 0);
}

static void check_order(const char *a, const char *b, const char *c)
{
    int first = compare(a, b), second = compare(b, c);
    if (compare(a, a) != 0 || compare(b, a) != -first ||
        (first * second >= 0 && compare(a, c) != (first ? first : second)))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    char *text = strndup((const char *)bytes, size), *rest = text;
    const char *names[NAME_COUNT];
    for (size_t i = 0; i < NAME_COUNT; i++)
        names[i] = rest ? strsep(&rest, "\n") : "";
    for (size_t i = 0; i < NAME_COUNT; i++)
        check_order(names[i], names[(i + 1) % NAME_COUNT], names[(i + 2) % NAME_COUNT]);
    free(text);
    return 0;
}
