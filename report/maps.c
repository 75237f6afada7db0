#include "report/maps.h"

#include "base/macros.h"

#include <string.h>

static const char deleted_mark[] = " (deleted)";
static const char permission_letters[] = "rwxs"; /* in the order of the MAPPING_ bits */

static bool parse_hex_before(const char **at, const char *end, char separator, uint64_t *value)
{
    return text_parse_number(at, end, 16, value) && *(*at)++ == separator;
}

static const char *skip_field(const char *at)
{
    while (*at && *at != ' ')
        at++;
    while (*at == ' ')
        at++;
    return at;
}

bool maps_cut_deleted_mark(char *path)
{
    if (!text_ends_with(path, deleted_mark))
        return false;
    path[strlen(path) - strlen(deleted_mark)] = '\0';
    return true;
}

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static bool parse_line(char *line, struct report_mapping *mapping)
{
    const char *at = line, *end = line + strlen(line);
    if (!parse_hex_before(&at, end, '-', &mapping->range.start) ||
        !parse_hex_before(&at, end, ' ', &mapping->range.end) || end - at < 5)
        return false;
    mapping->permissions = 0;
    for (unsigned i = 0; i < 4; i++)
        mapping->permissions |= (uint8_t)((at[i] == permission_letters[i]) << i);
    at += 5;
    if (!parse_hex_before(&at, end, ' ', &mapping->offset))
        return false;
    mapping->path = skip_field(skip_field(at));
    mapping->deleted = maps_cut_deleted_mark(line + (mapping->path - line));
    return true;
}

size_t maps_parse(struct report *report, char *text, size_t size)
{
    char *end = text + size;
    size_t lines = 0;
    for (char *at = text; (at = memchr(at, '\n', (size_t)(end - at))) != NULL; at++)
        lines++;

    size_t capacity = MIN(lines, REPORT_MAPPING_LIMIT);
    report->mappings = ARENA_ARRAY(report->arena, struct report_mapping, capacity);
    report->mapping_count = 0;
    for (char *newline; report->mappings && report->mapping_count < capacity &&
                        (newline = memchr(text, '\n', (size_t)(end - text))) != NULL;
         text = newline + 1) {
        *newline = '\0';
        report->mapping_count += parse_line(text, &report->mappings[report->mapping_count]);
    }
    return lines - report->mapping_count;
}

struct permissions_text maps_format_permissions(const struct report_mapping *mapping)
{
    struct permissions_text permissions = {"---p"};
    for (unsigned i = 0; i < 4; i++)
        if (mapping->permissions & 1U << i)
            permissions.text[i] = permission_letters[i];
    return permissions;
}

void maps_format_line(struct text *line, const struct report_mapping *mapping)
{
    text_format(line, "%llx-%llx %s %08llx 00:00 0 %.*s%s\n",
                (unsigned long long)mapping->range.start, (unsigned long long)mapping->range.end,
                maps_format_permissions(mapping).text, (unsigned long long)mapping->offset,
                (int)MIN(strcspn(mapping->path, "\n"), PATH_MAX), mapping->path,
                mapping->deleted ? deleted_mark : "");
}
