#include "symbolizer/dwarf/line_table.h"

#include <dwarf.h>
#include <stdlib.h>

/* The lines of code that the linker discarded start at address 0, and can reach into the live code
 * of a PIE. libdw sorts all rows together, so those are first moved to where no code is. */
static bool move_discarded(struct line_table *table, struct file_view *bytes,
                           const struct elf_file *file)
{
    uint8_t width = file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    const uint8_t start_at_zero[3 + 8] = {0, (uint8_t)(width + 1), DW_LNE_set_address};
    size_t size = 3 + (size_t)width;
    if (!memmem(bytes->bytes, bytes->size, start_at_zero, size))
        return true;
    if (!(table->copy = malloc(bytes->size)))
        return false;
    bytes->bytes = memcpy(table->copy, bytes->bytes, bytes->size);
    for (uint8_t *at = table->copy, *end = at + bytes->size;
         (at = memmem(at, (size_t)(end - at), start_at_zero, size)); at += size)
        at[elf_file_is_big_endian(file) ? 3 : size - 1] = 0xf8;
    return true;
}

bool line_table_open(struct line_table *table, const struct debug_info *info, uint64_t offset)
{
    const struct sections *sections = &info->own;
    *table = (struct line_table){0};
    struct sections alone = {
        .file = sections->file,
        .bytes = {[SECTION_LINE] = debug_info_piece_at(info, SECTION_LINE, offset),
                  [SECTION_STR] = sections->bytes[SECTION_STR],
                  [SECTION_LINE_STR] = sections->bytes[SECTION_LINE_STR]}};
    struct file_view *bytes = &alone.bytes[SECTION_LINE];
    Dwarf_Off next;
    Dwarf_CU *unit = NULL;
    return bytes->size > 0 && move_discarded(table, bytes, sections->file) &&
           (table->dwarf = dwarf_view_open(&alone)) &&
           dwarf_next_lines(table->dwarf, 0, &next, &unit, &table->files, &table->file_count,
                            &table->rows, &table->row_count) == 0;
}

void line_table_close(struct line_table *table)
{
    dwarf_view_close(table->dwarf);
    free(table->copy);
}

/* libdw sorts the rows by address. */
size_t line_rows_through(Dwarf_Lines *rows, size_t count, uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        Dwarf_Addr start;
        if (dwarf_lineaddr(dwarf_onesrcline(rows, middle), &start) == 0 && start <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

Dwarf_Line *line_table_find(const struct line_table *table, uint64_t address)
{
    size_t count = line_rows_through(table->rows, table->row_count, address);
    Dwarf_Line *last = count > 0 ? dwarf_onesrcline(table->rows, count - 1) : NULL;
    bool is_end;
    return dwarf_lineendsequence(last, &is_end) == 0 && !is_end ? last : NULL;
}

void line_table_list_addresses(const struct line_table *table, struct buffer *addresses)
{
    Dwarf_Addr address;
    for (size_t i = 0; i < table->row_count; i++)
        if (dwarf_lineaddr(dwarf_onesrcline(table->rows, i), &address) == 0)
            BUFFER_APPEND(addresses, address);
}
