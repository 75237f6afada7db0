#include "handler/context/unloaded_modules.h"

#include "base/macros.h"

#include <stdatomic.h>
#include <string.h>

enum { CAPACITY = 16 };

RARELY_TOUCHED static struct {
    atomic_uint number; /* counts from 1, and is 0 while the entry is being written */
    struct unloaded_module module;
} ring[CAPACITY];
static atomic_uint added_count;

void unloaded_modules_add(const struct unloaded_module *module)
{
    unsigned number = ++added_count;
    ring[number % CAPACITY].number = 0;
    ring[number % CAPACITY].module = *module;
    ring[number % CAPACITY].number = number;
}

void unloaded_modules_read(struct report *report)
{
    unsigned newest = added_count;
    for (unsigned age = 0; age < MIN(newest, CAPACITY); age++) {
        unsigned number = newest - age;
        if (ring[number % CAPACITY].number != number)
            continue;
        struct unloaded_module module = ring[number % CAPACITY].module;
        const char *path =
            arena_copy(report->arena, module.path, strnlen(module.path, sizeof module.path));
        if (path && ring[number % CAPACITY].number == number &&
            ARENA_APPEND(report->arena, report->unloaded_modules, report->unloaded_module_count))
            report->unloaded_modules[report->unloaded_module_count - 1] =
                (struct report_unloaded_module){module.range, path};
    }
}
