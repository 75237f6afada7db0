#include "symbolizer/dwarf/folding.h"

#include <string.h>

/* Counts the rows before `end` that are at an address and do, or do not, end a sequence. */
static size_t count_rows(const struct line_table *table, size_t end, uint64_t address,
                         bool are_ends)
{
    size_t count = 0;
    while (end-- > 0 && line_table_address(table, end) == address)
        count += line_table_ends_sequence(table, end) == are_ends;
    return count;
}

/* libdw marks a table's last row as an end, even if it is an ordinary row that shares its address
 * and line with the true end. */
static size_t count_sequences_ending_at(struct line_table *table, uint64_t address)
{
    size_t end = line_table_count_through(table, address);
    size_t count = count_rows(table, end, address, true);
    if (count < 2 || end < table->row_count)
        return count;
    for (size_t row = end - 1; row-- > 0 && line_table_address(table, row) == address;)
        if (line_table_ends_sequence(table, row) &&
            line_table_line(table, row) == line_table_line(table, end - 1))
            return count - 1;
    return count;
}

/* Lower is more likely. A function's first row is at, or a little after, its declaration. */
static uint64_t distance(struct source_line declaration, struct source_line first)
{
    bool is_elsewhere = declaration.file && first.file && strcmp(declaration.file, first.file) != 0;
    return (uint64_t)is_elsewhere << 32 | (uint32_t)(first.line - declaration.line);
}

struct folding folding_find(struct line_table *table, const struct function_range *function)
{
    struct range code = function->addresses;
    size_t count = count_sequences_ending_at(table, code.end);
    if (count < 2)
        return (struct folding){0};
    /* An empty sequence can end here too, but it has no rows at the function's start and end. */
    size_t last = line_table_count_through(table, code.end - 1);
    size_t through_start = line_table_count_through(table, code.start);
    size_t at_start = count_rows(table, through_start, code.start, false);
    if (at_start < count ||
        count_rows(table, last, line_table_address(table, last - 1), false) < count)
        return (struct folding){0};
    struct source_line declaration = line_table_find_declaration(table, &function->function->entry);
    struct folding folding = {count};
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        uint64_t found = distance(
            declaration, line_table_read(table, through_start - at_start + i * at_start / count));
        folding.own = found < least ? i : folding.own;
        least = MIN(found, least);
    }
    return folding;
}

size_t folding_choose_row(const struct line_table *table, struct folding folding, size_t row)
{
    if (folding.count < 2)
        return row;
    size_t rows = count_rows(table, row + 1, line_table_address(table, row), false);
    return row - (folding.count - 1 - folding.own) * rows / folding.count;
}
