#include "symbolizer/inventory/inventory.h"

#include "base/clock.h"
#include "base/macros.h"
#include "symbolizer/printable.h"
#include "symbolizer/view/times.h"

#include <string.h>

enum { COLUMN_LIMIT = 8, CELL_SIZE = 72, CELL_WIDTH_LIMIT = 56 };

struct row {
    char cells[COLUMN_LIMIT][CELL_SIZE];
    size_t count;
};

struct table {
    const char *const *titles; /* ending in NULL */
    const struct inventory *inventory;
    const struct inventory_group *groups;
    uint64_t now;
    size_t row_count;
    void (*fill)(const struct table *table, size_t index, struct row *row);
};

/* A long C++ name is cut, so that it cannot push the other columns off the screen. */
static void add_cell(struct row *row, const char *text)
{
    char *cell = row->cells[row->count++];
    size_t length = strnlen(text, CELL_WIDTH_LIMIT + 1);
    if (length <= CELL_WIDTH_LIMIT) {
        memcpy(cell, length > 0 ? text : "-", MAX(length, 1U) + 1);
        return;
    }
    struct text cut = text_begin(cell, CELL_SIZE);
    for (length = CELL_WIDTH_LIMIT - 3; length > 0 && (text[length] & 0xc0) == 0x80;)
        length--;
    text_format(&cut, "%.*s...", (int)length, text);
}

static void add_id(struct row *row, const struct inventory *inventory, const char *id)
{
    bool is_generated = strlen(id) == REPORT_ID_SIZE - 1;
    text_print(row->cells[row->count++], CELL_SIZE, "%.*s",
               is_generated ? (int)inventory->id_length : CELL_SIZE, id);
}

static void add_description(struct row *row, const struct headline *headline)
{
    add_cell(row, headline->product);
    add_cell(row, headline->cause[0]    ? headline->cause
                  : headline->signal[0] ? headline->signal
                                        : headline->kind);
    add_cell(row, headline->top_frame);
}

static void describe_state(struct arena *arena, struct inventory_item *item)
{
    const struct store_entry *entry = item->entry;
    const char *reason = entry->state == STORE_SENT ? "" : inventory_read_delivery(arena, entry);
    const char *state = store_state_name(entry->state);
    item->line = reason[0] ? printable_format(arena, "%s: %s", state, reason) : state;
}

static void fill_report(const struct table *table, size_t index, struct row *row)
{
    const struct inventory_item *item = &table->inventory->items[index];
    add_id(row, table->inventory, item->entry->id);
    add_cell(row, times_format_age(item->headline.time, table->now).text);
    add_description(row, &item->headline);
    add_cell(row, item->line);
}

static void fill_group(const struct table *table, size_t index, struct row *row)
{
    const struct inventory_group *group = &table->groups[index];
    const struct inventory_item *latest = group->items, *first = &group->items[group->count - 1];
    text_print(row->cells[row->count++], CELL_SIZE, "%zu", group->count);
    add_cell(row, latest->headline.signature);
    add_description(row, &latest->headline);
    add_cell(row, times_format_age(first->headline.time, table->now).text);
    add_cell(row, times_format_age(latest->headline.time, table->now).text);
    add_id(row, table->inventory, latest->entry->id);
}

/* Row 0 holds the titles. */
static void fill_row(const struct table *table, size_t number, struct row *row)
{
    row->count = 0;
    if (number > 0)
        table->fill(table, number - 1, row);
    for (size_t i = 0; number == 0 && table->titles[i]; i++)
        add_cell(row, table->titles[i]);
}

static void write_table(struct table *table, struct pen *pen)
{
    size_t widths[COLUMN_LIMIT] = {0};
    struct row row;
    table->now = clock_read(CLOCK_REALTIME);
    for (size_t number = 0; number <= table->row_count; number++) {
        fill_row(table, number, &row);
        for (size_t i = 0; i + 1 < row.count; i++) {
            size_t width = pen_width(row.cells[i]) + 2;
            widths[i] = MAX(widths[i], width);
        }
    }
    for (size_t number = 0; number <= table->row_count; number++) {
        fill_row(table, number, &row);
        for (size_t i = 0; i < row.count; i++)
            pen_column(pen, number == 0 ? PEN_STRONG : PEN_PLAIN, row.cells[i], widths[i]);
        pen_end_line(pen);
    }
}

void inventory_write_table(struct inventory *inventory, struct pen *pen)
{
    static const char *const titles[] = {"ID",        "AGE",   "PROGRAM", "CAUSE",
                                         "TOP FRAME", "STATE", NULL};
    pen->exhausted |= !inventory_visit(inventory, describe_state);
    write_table(
        &(struct table){titles, inventory, .row_count = inventory->count, .fill = fill_report},
        pen);
}

void inventory_write_group_table(const struct inventory *inventory,
                                 const struct inventory_group *groups, size_t count,
                                 struct pen *pen)
{
    static const char *const titles[] = {"COUNT", "SIGNATURE", "PROGRAM", "CAUSE", "TOP FRAME",
                                         "FIRST", "LAST",      "LATEST",  NULL};
    write_table(&(struct table){titles, inventory, groups, .row_count = count, .fill = fill_group},
                pen);
}
