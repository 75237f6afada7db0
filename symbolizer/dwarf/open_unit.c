#include "symbolizer/dwarf/open_unit.h"

#include "symbolizer/dwarf/die.h"
#include "symbolizer/module.h"

#include <errno.h>
#include <stdlib.h>

static void enter_split_unit(struct open_unit *open, struct symbols_module *module,
                             const char *name)
{
    pthread_mutex_lock(&module->lock);
    if (split_unit_open(&open->split, &open->unit.root, &module->splits))
        open->root = &open->split.root;
    else if (!module->missing_split || strcmp(name, module->missing_split) < 0)
        module->missing_split = name;
    pthread_mutex_unlock(&module->lock);
}

/* libdw's error codes are private, but errno shows that malloc() failed. */
static void note_failure(struct worker *worker)
{
    worker->arena.exhausted |= errno == ENOMEM;
    worker->saw_damage = true;
}

static struct open_unit *open_unit(struct symbols_module *module, struct worker *worker,
                                   Dwarf_Off start)
{
    errno = 0;
    struct open_unit *open = calloc(1, sizeof *open);
    if (!open || !unit_open(&open->unit, &worker->reader, start)) {
        note_failure(worker);
        free(open);
        return NULL;
    }
    open->root = &open->unit.root;
    const char *split_name = split_unit_name(open->root);
    if (split_name)
        enter_split_unit(open, module, split_name);
    open->may_mangle = !die_is_c_unit(open->root);
    if (!source_lines_open(&open->lines, &open->unit, &worker->arena))
        note_failure(worker);
    worker->shelf.row_count += open->lines.table.row_count;
    return open;
}

struct open_unit *unit_shelf_get(struct symbols_module *module, struct worker *worker,
                                 Dwarf_Off start)
{
    const void **place = table_place(&worker->shelf.by_start, start);
    worker->arena.exhausted |= !place;
    if (place && !*place)
        *place = open_unit(module, worker, start);
    struct open_unit *open = place ? (void *)(uintptr_t)*place : NULL;
    if (open)
        open->visits++;
    return open;
}

static void close_unit(struct open_unit *open, struct worker *worker)
{
    /* The next file may be mapped where this one's names were. */
    if (open->split.dwarf)
        table_release(&worker->names);
    split_unit_close(&open->split);
    buffer_release(&open->functions);
    source_lines_close(&open->lines);
    unit_close(&open->unit);
    free(open);
}

void unit_shelf_clear(struct worker *worker)
{
    struct table *table = &worker->shelf.by_start;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].value)
            close_unit((void *)(uintptr_t)table->slots[i].value, worker);
    table_release(table);
    worker->shelf.row_count = 0;
}
