#include "symbolizer/dwarf/line_table.h"

#include "symbolizer/dwarf/die.h"
#include "symbolizer/dwarf/discarded_lines.h"

#include <errno.h>
#include <stdlib.h>

static Dwarf_Word read_number(Dwarf_Die *entry, unsigned name, Dwarf_Word otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? number : otherwise;
}

bool line_table_open(struct line_table *table, const struct debug_image *image, Dwarf_Die *root,
                     struct arena *arena, struct faultline_error *error)
{
    struct line_table read = {arena, die_string(root, DW_AT_comp_dir)};
    *table = read;
    if (!dwarf_hasattr(root, DW_AT_stmt_list))
        return true;
    if (!discarded_lines_move(image, read_number(root, DW_AT_stmt_list, UINT64_MAX)))
        return error_out_of_memory(error);
    errno = 0;
    if (dwarf_getsrclines(root, &read.rows, &read.row_count) != 0 ||
        dwarf_getsrcfiles(root, &read.files, &read.file_count) != 0)
        return handle_fail(image, error);
    if (!(read.paths = calloc(read.file_count + 1, sizeof *read.paths)))
        return error_out_of_memory(error);
    *table = read;
    return true;
}

void line_table_close(struct line_table *table)
{
    free(table->paths);
}

size_t line_table_memory(const struct line_table *table)
{
    enum { ROW_SIZE = 64 };
    return table->row_count * ROW_SIZE;
}

/* libdw has put the compiler's folder before some names already, and it may be relative too. */
static bool needs_folder(const char *name, const char *folder)
{
    size_t length = folder ? strlen(folder) : 0;
    return name[0] != '/' && length > 0 &&
           (strncmp(name, folder, length) != 0 || name[length] != '/');
}

static const char *make_path(const struct line_table *table, const char *name)
{
    if (!needs_folder(name, table->folder))
        return arena_copy(table->arena, name, strlen(name));
    size_t length = strlen(table->folder), size = length + strlen(name) + 2;
    char *path = arena_allocate(table->arena, size, 1);
    if (path)
        text_print(path, size, "%s%s%s", table->folder, table->folder[length - 1] == '/' ? "" : "/",
                   name);
    return path;
}

static const char *path_of_file(struct line_table *table, uint64_t index)
{
    if (index >= table->file_count)
        return NULL;
    if (!table->paths[index]) {
        const char *name = dwarf_filesrc(table->files, (size_t)index, NULL, NULL);
        /* Before DWARF 5, file 0 means none, and libdw calls it this. */
        if (name && strcmp(name, "???") != 0)
            table->paths[index] = make_path(table, name);
    }
    return table->paths[index];
}

static uint64_t row_address(Dwarf_Lines *rows, size_t index)
{
    Dwarf_Addr address;
    return dwarf_lineaddr(dwarf_onesrcline(rows, index), &address) == 0 ? address : UINT64_MAX;
}

/* libdw sorts the rows by address for dwarf_getsrc_die(), which cannot say where a row ends. */
size_t line_rows_through(Dwarf_Lines *rows, size_t count, uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (row_address(rows, middle) <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

size_t line_table_count_through(struct line_table *table, uint64_t address)
{
    enum { NEARBY = 16 };
    size_t at = table->last_found;
    if (at > 0 && row_address(table->rows, at - 1) <= address)
        for (size_t limit = MIN(at + NEARBY, table->row_count); at < limit; at++)
            if (row_address(table->rows, at) > address)
                return table->last_found = at;
    return table->last_found = line_rows_through(table->rows, table->row_count, address);
}

uint64_t line_table_address(const struct line_table *table, size_t row)
{
    return row < table->row_count ? row_address(table->rows, row) : UINT64_MAX;
}

bool line_table_ends_sequence(const struct line_table *table, size_t row)
{
    bool is_end;
    return dwarf_lineendsequence(dwarf_onesrcline(table->rows, row), &is_end) != 0 || is_end;
}

uint32_t line_table_line(const struct line_table *table, size_t row)
{
    int line;
    return dwarf_lineno(dwarf_onesrcline(table->rows, row), &line) == 0 ? (uint32_t)line : 0;
}

struct source_line line_table_read(struct line_table *table, size_t row)
{
    Dwarf_Files *files;
    size_t file;
    if (line_table_ends_sequence(table, row) ||
        dwarf_line_file(dwarf_onesrcline(table->rows, row), &files, &file) != 0)
        return (struct source_line){0};
    return (struct source_line){path_of_file(table, file), line_table_line(table, row)};
}

struct source_line line_table_find_call(struct line_table *table, Dwarf_Die *inlined)
{
    return (struct source_line){
        path_of_file(table, read_number(inlined, DW_AT_call_file, UINT64_MAX)),
        (uint32_t)read_number(inlined, DW_AT_call_line, 0)};
}

/* The declaration can be in another unit, whose file numbers mean nothing here. */
struct source_line line_table_find_declaration(struct line_table *table, Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    if (!die_number(function, DW_AT_decl_line, &line))
        return (struct source_line){0};
    bool has_file =
        dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &file) == 0 &&
        attribute.cu == function->cu;
    return (struct source_line){has_file ? path_of_file(table, file) : NULL, (uint32_t)line};
}
