#include "symbolizer/dwarf/package.h"

#include "base/bytes.h"

enum { HEADER_SIZE = 16, COLUMN_LIMIT = 16 };

/* After the header come the slots' ids, the slots' rows, a row that names the columns, a row of
 * offsets for each unit, and a row of sizes for each. */
struct unit_table {
    const uint8_t *bytes;
    bool big_endian, is_gnu;
    uint64_t columns, units, slots;
};

static uint64_t read_word(const struct unit_table *table, uint64_t offset, size_t size)
{
    return bytes_load(table->bytes + offset, size, table->big_endian);
}

static uint64_t row_start(const struct unit_table *table, uint64_t row)
{
    return HEADER_SIZE + 12 * table->slots + 4 * row * table->columns;
}

static bool open_table(struct unit_table *table, const struct sections *sections,
                       struct file_view bytes)
{
    *table = (struct unit_table){bytes.bytes, elf_file_is_big_endian(sections->file)};
    if (bytes.size < HEADER_SIZE)
        return false;
    table->is_gnu = read_word(table, 0, 4) == 2;
    table->columns = read_word(table, 4, 4);
    table->units = read_word(table, 8, 4);
    table->slots = read_word(table, 12, 4);
    return (table->is_gnu || read_word(table, 0, 2) == 5) && table->columns <= COLUMN_LIMIT &&
           row_start(table, 2 * table->units + 1) <= bytes.size;
}

/* Rows count from 1. */
static uint64_t find_row(const struct unit_table *table, uint64_t id)
{
    for (uint64_t tried = 0; tried < table->slots; tried++) {
        uint64_t slot = (id + tried * (id >> 32 | 1)) & (table->slots - 1);
        uint64_t row = read_word(table, HEADER_SIZE + 8 * table->slots + 4 * slot, 4);
        if (row == 0 || read_word(table, HEADER_SIZE + 8 * slot, 8) == id)
            return row <= table->units ? row : 0;
    }
    return 0;
}

static enum section section_of_column(const struct unit_table *table, uint64_t column)
{
    switch (read_word(table, row_start(table, 0) + 4 * column, 4)) {
    case 1:
        return SECTION_INFO;
    case 3:
        return SECTION_ABBREV;
    case 6:
        return SECTION_STR_OFFSETS;
    case 8:
        return table->is_gnu ? SECTION_COUNT : SECTION_RNGLISTS;
    default:
        return SECTION_COUNT;
    }
}

bool package_select(struct sections *sections, struct file_view cu_index, uint64_t unit_id)
{
    struct unit_table table;
    uint64_t row = open_table(&table, sections, cu_index) ? find_row(&table, unit_id) : 0;
    for (uint64_t column = 0; row > 0 && column < table.columns; column++) {
        enum section section = section_of_column(&table, column);
        if (section == SECTION_COUNT)
            continue;
        struct file_view *bytes = &sections->stored[section].bytes;
        uint64_t offset = read_word(&table, row_start(&table, row) + 4 * column, 4);
        uint64_t size = read_word(&table, row_start(&table, table.units + row) + 4 * column, 4);
        if (!bytes_within(offset, size, bytes->size))
            return false;
        sections->stored[section] =
            packed_plain((struct file_view){size > 0 ? bytes->bytes + offset : NULL, (size_t)size});
    }
    return row > 0;
}

void package_select_strings(struct sections *sections, unsigned version, size_t offset_size,
                            struct buffer *copy)
{
    struct file_view offsets = sections->stored[SECTION_STR_OFFSETS].bytes;
    struct file_view strings = sections->stored[SECTION_STR].bytes;
    bool big_endian = elf_file_is_big_endian(sections->file);
    if (offsets.size == 0 || !buffer_append(copy, offsets.bytes, offsets.size))
        return;
    size_t header_size = version >= 5 ? 2 * offset_size : 0;
    for (size_t at = header_size; at + offset_size <= offsets.size; at += offset_size) {
        uint64_t start = bytes_load(offsets.bytes + at, offset_size, big_endian);
        size_t copied = copy->size - offsets.size;
        const uint8_t *end = start < strings.size && copied <= strings.size
                                 ? memchr(strings.bytes + start, 0, strings.size - (size_t)start)
                                 : NULL;
        if (!end || !buffer_append(copy, strings.bytes + start,
                                   (size_t)(end + 1 - (strings.bytes + start))))
            return;
        bytes_store(copy->bytes + at, offset_size, big_endian, copied);
    }
    sections->stored[SECTION_STR_OFFSETS] =
        packed_plain((struct file_view){copy->bytes, offsets.size});
    sections->stored[SECTION_STR] =
        packed_plain((struct file_view){copy->bytes + offsets.size, copy->size - offsets.size});
}
