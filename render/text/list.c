#include "render/list.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/printable.h"
#include "render/times.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { CELL_LIMIT = 56 /* bytes */, COLUMN_LIMIT = 9, COLUMN_GAP = 2, SHORT_ID_LENGTH = 8 };

struct table {
    size_t id_length; /* the digits that tell all the store's ids apart */
    struct arena *arena;
    uint64_t now;
    size_t column_count, widths[COLUMN_LIMIT];
    const char **cells; /* row by row, from the titles */
    size_t cell_count;
};

static void add_cell(struct table *table, const char *text)
{
    size_t *width = &table->widths[table->cell_count % table->column_count];
    size_t needed = printer_width(text) + COLUMN_GAP;
    *width = MAX(*width, needed);
    table->cells[table->cell_count++] = text;
}

/* A long C++ name is cut, so that it cannot push the other columns off the screen. */
static void add_text(struct table *table, const char *text)
{
    if (strnlen(text, CELL_LIMIT + 1) > CELL_LIMIT) {
        int length = CELL_LIMIT - 3;
        while (length > 0 && (text[length] & 0xc0) == 0x80)
            length--;
        text = printable_format(table->arena, "%.*s...", length, text);
    }
    add_cell(table, text[0] ? text : "-");
}

static void add_id(struct table *table, const char *id)
{
    size_t length = table->id_length;
    bool shortens = strlen(id) == REPORT_ID_SIZE - 1 && length < REPORT_ID_SIZE - 1;
    const char *start = shortens ? arena_copy(table->arena, id, length) : id;
    add_cell(table, printable_copy(table->arena, start ? start : id));
}

static void add_age(struct table *table, const struct listing_item *item)
{
    add_cell(table,
             printable_copy(table->arena, times_format_age(item->headline.time, table->now).text));
}

static void add_description(struct table *table, const struct headline *headline)
{
    const char *event = headline->signal[0] ? headline->signal : headline->kind;
    add_text(table, headline->product);
    add_text(table, headline->cause[0] ? headline->cause : event);
    add_text(table, headline->top_frame);
}

/* The reports of a fingerprint need have no cause or function in common. */
static void add_group_description(struct table *table, const struct headline *headline)
{
    struct headline shown = *headline;
    if (headline->fingerprint[0]) {
        shown.cause = "fingerprint";
        shown.top_frame = headline->fingerprint;
    }
    add_description(table, &shown);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static size_t find_id_length(struct store_scan *scan)
{
    size_t length = SHORT_ID_LENGTH;
    const char **ids = ARENA_ARRAY(&scan->arena, const char *, scan->count + 1);
    if (!ids)
        return length;
    for (size_t i = 0; i < scan->count; i++)
        ids[i] = scan->entries[i].id;
    qsort(ids, scan->count, sizeof *ids, compare_strings);
    for (size_t i = 1; i < scan->count; i++) {
        size_t shared = 0;
        while (ids[i][shared] && ids[i][shared] == ids[i - 1][shared])
            shared++;
        length = MAX(length, shared + 1);
    }
    return length;
}

static bool begin_table(struct table *table, struct listing *listing, const char *const *titles,
                        size_t column_count, size_t row_count)
{
    *table = (struct table){find_id_length(&listing->scan), &listing->scan.arena,
                            clock_read(CLOCK_REALTIME), column_count};
    table->cells = ARENA_ARRAY(table->arena, const char *, (row_count + 1) * column_count);
    for (size_t i = 0; table->cells && i < column_count; i++)
        add_cell(table, titles[i]);
    return table->cells != NULL;
}

static void write_table(struct table *table, struct printer *printer)
{
    table->widths[table->column_count - 1] = 0;
    for (size_t first = 0; first < table->cell_count; first += table->column_count) {
        for (size_t i = 0; i < table->column_count; i++)
            printer_column(printer, first == 0 ? STYLE_BOLD : STYLE_PLAIN, table->cells[first + i],
                           table->widths[i]);
        printer_end_line(printer);
    }
    printer->exhausted |= table->arena->exhausted;
}

static const char *describe_state(struct arena *arena, const struct listing_item *item)
{
    const struct store_entry *entry = item->entry;
    const char *reason = entry->state == STORE_SENT ? "" : listing_read_upload_note(arena, entry);
    const char *state = store_state_name(entry->state);
    return reason[0] ? printable_format(arena, "%s: %s", state, reason) : state;
}

void render_list_table(struct listing *listing, struct printer *printer)
{
    static const char *const titles[] = {"ID", "AGE", "PROGRAM", "CAUSE", "TOP FRAME", "STATE"};
    struct table table;
    const char **states = listing_format_items(listing, describe_state);
    if (!states) {
        printer->exhausted = true;
        return;
    }
    bool begun = begin_table(&table, listing, titles, COUNT(titles), listing->count);
    for (size_t i = 0; begun && i < listing->count; i++) {
        const struct listing_item *item = &listing->items[i];
        add_id(&table, item->entry->id);
        add_age(&table, item);
        add_description(&table, &item->headline);
        add_cell(&table, states[i]); /* not cut: a reason ends with its cause */
    }
    write_table(&table, printer);
}

void render_groups_table(struct listing *listing, const struct listing_group *groups, size_t count,
                         struct printer *printer)
{
    static const char *const titles[] = {"COUNT", "SIGNATURE", "PROGRAM", "CAUSE", "TOP FRAME",
                                         "PATHS", "FIRST",     "LAST",    "LATEST"};
    struct table table;
    bool begun = begin_table(&table, listing, titles, COUNT(titles), count);
    for (size_t i = 0; begun && i < count; i++) {
        const struct listing_item *latest = groups[i].items;
        add_cell(&table, printable_format(table.arena, "%zu", groups[i].count));
        add_text(&table, latest->headline.signature);
        add_group_description(&table, &latest->headline);
        add_cell(&table, printable_format(table.arena, "%zu", groups[i].path_count));
        add_age(&table, &latest[groups[i].count - 1]);
        add_age(&table, latest);
        add_id(&table, latest->entry->id);
    }
    write_table(&table, printer);
}

void render_call_paths(struct listing *listing, const struct listing_group *groups, size_t count,
                       struct printer *printer)
{
    int id_length = (int)find_id_length(&listing->scan);
    for (const struct listing_group *group = groups; group < groups + count; group++) {
        const struct headline *latest = &group->items->headline;
        if (group > groups)
            printer_end_line(printer);
        if (latest->fingerprint[0])
            printer_line(printer, STYLE_BOLD, "%s  %s: %s", latest->signature, latest->product,
                         latest->fingerprint);
        else
            printer_line(printer, STYLE_BOLD, "%s  %s: %s%s%s", latest->signature, latest->product,
                         latest->cause, latest->top_frame[0] ? " in " : "", latest->top_frame);
        for (size_t i = 0; i < group->path_count; i++) {
            const struct listing_item *item = group->paths[i].items;
            const char *id = item->entry->id, *path = item->headline.call_path;
            printer_line(printer, STYLE_PLAIN, "%7zu  %.*s  %s", group->paths[i].count,
                         strlen(id) == REPORT_ID_SIZE - 1 ? id_length : INT_MAX, id,
                         path[0] ? path : "-");
        }
    }
}
