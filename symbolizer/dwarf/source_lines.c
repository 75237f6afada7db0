#include "symbolizer/dwarf/source_lines.h"

#include "base/text.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

static Dwarf_Word read_number(Dwarf_Die *entry, unsigned name, Dwarf_Word otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? number : otherwise;
}

bool source_lines_open(struct source_lines *lines, struct unit *unit, struct arena *arena)
{
    Dwarf_Attribute folder;
    *lines = (struct source_lines){
        arena, dwarf_formstring(dwarf_attr(&unit->root, DW_AT_comp_dir, &folder))};
    if (!line_table_open(&lines->table, unit->reader->info,
                         read_number(&unit->root, DW_AT_stmt_list, UINT64_MAX)))
        return !dwarf_hasattr(&unit->root, DW_AT_stmt_list);
    lines->paths = calloc(lines->table.file_count + 1, sizeof *lines->paths);
    arena->exhausted |= !lines->paths;
    return true;
}

void source_lines_close(struct source_lines *lines)
{
    line_table_close(&lines->table);
    free(lines->paths);
}

/* In DWARF 5 the table's first directory is the folder itself, which may be relative too. */
static bool needs_folder(const char *name, const char *folder)
{
    size_t length = folder ? strlen(folder) : 0;
    return name[0] != '/' && length > 0 &&
           (strncmp(name, folder, length) != 0 || name[length] != '/');
}

static const char *make_path(const struct source_lines *lines, const char *name)
{
    if (!needs_folder(name, lines->folder))
        return arena_copy(lines->arena, name, strlen(name));
    size_t length = strlen(lines->folder), size = length + strlen(name) + 2;
    char *path = arena_allocate(lines->arena, size, 1);
    if (path)
        text_print(path, size, "%s%s%s", lines->folder, lines->folder[length - 1] == '/' ? "" : "/",
                   name);
    return path;
}

static const char *path_of_file(struct source_lines *lines, uint64_t index)
{
    if (!lines->paths || index >= lines->table.file_count)
        return NULL;
    if (!lines->paths[index]) {
        const char *name = dwarf_filesrc(lines->table.files, (size_t)index, NULL, NULL);
        /* Before DWARF 5, file 0 means none, and libdw calls it this. */
        if (name && strcmp(name, "???") != 0)
            lines->paths[index] = make_path(lines, name);
    }
    return lines->paths[index];
}

void source_lines_at_address(struct source_lines *lines, uint64_t address,
                             struct symbols_frame *frame)
{
    Dwarf_Line *row = line_table_find(&lines->table, address);
    Dwarf_Files *files;
    size_t file;
    int line, column;
    if (dwarf_line_file(row, &files, &file) != 0 || dwarf_lineno(row, &line) != 0 ||
        dwarf_linecol(row, &column) != 0)
        return;
    frame->file = path_of_file(lines, file);
    frame->line = (uint32_t)line;
    frame->column = (uint32_t)column;
}

void source_lines_at_call(struct source_lines *lines, Dwarf_Die *inlined,
                          struct symbols_frame *frame)
{
    frame->file = path_of_file(lines, read_number(inlined, DW_AT_call_file, UINT64_MAX));
    frame->line = (uint32_t)read_number(inlined, DW_AT_call_line, 0);
    frame->column = (uint32_t)read_number(inlined, DW_AT_call_column, 0);
}
