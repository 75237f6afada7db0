#include "symbolizer/symbols/debug_info.h"

#include <dwarf.h>

/* A dwz file may hold nothing but strings, and libdw opens none without a section that it deems
 * essential. Nothing reads the frames of such a file. */
static Dwarf *open_shared(struct sections sections)
{
    sections.bytes[SECTION_FRAME] = sections.bytes[SECTION_STR];
    return dwarf_view_open(&sections);
}

static Dwarf *open_joined(struct debug_reader *reader, const struct sections *sections)
{
    if (!reader->shared)
        reader->shared = open_shared(reader->info->shared);
    Dwarf *dwarf = dwarf_view_open(sections);
    if (dwarf && reader->shared)
        dwarf_setalt(dwarf, reader->shared);
    return dwarf;
}

Dwarf *debug_reader_whole(struct debug_reader *reader)
{
    if (!reader->whole)
        reader->whole = open_joined(reader, &reader->info->own);
    return reader->whole;
}

void debug_reader_close(struct debug_reader *reader)
{
    dwarf_view_close(reader->whole);
    dwarf_view_close(reader->shared);
    reader->whole = reader->shared = NULL;
}

bool debug_reader_measure_unit(struct debug_reader *reader, Dwarf_Off start, struct range *extent,
                               Dwarf_Off *root)
{
    size_t header_size;
    if (start >= reader->info->own.bytes[SECTION_INFO].size ||
        dwarf_next_unit(debug_reader_whole(reader), start, &extent->end, &header_size, NULL, NULL,
                        NULL, NULL, NULL, NULL) != 0)
        return false;
    *root = start + header_size;
    extent->start = start;
    extent->end = MIN(extent->end, reader->info->own.bytes[SECTION_INFO].size);
    return extent->start < extent->end;
}

bool unit_open(struct unit *unit, struct debug_reader *reader, struct range extent)
{
    struct sections window = reader->info->own;
    window.bytes[SECTION_INFO].bytes += extent.start;
    window.bytes[SECTION_INFO].size = (size_t)range_size(extent);
    *unit = (struct unit){.reader = reader,
                          .dwarf = open_joined(reader, &window),
                          .start = extent.start,
                          .bytes = window.bytes[SECTION_INFO]};
    Dwarf_CU *first;
    if (dwarf_get_units(unit->dwarf, NULL, &first, NULL, NULL, &unit->root, NULL) == 0)
        return true;
    unit_close(unit);
    return false;
}

void unit_close(struct unit *unit)
{
    dwarf_view_close(unit->dwarf);
    unit->dwarf = NULL;
}

bool unit_follow(const struct unit *unit, Dwarf_Die *entry, Dwarf_Attribute *reference)
{
    /* Such a reference counts from the start of the section, which the unit's view cuts off. */
    if (reference->form == DW_FORM_ref_addr && entry->cu == unit->root.cu) {
        Dwarf_Off offset = unit->start + dwarf_dieoffset(entry);
        if (!dwarf_offdie(debug_reader_whole(unit->reader), offset, entry) ||
            !dwarf_attr(entry, reference->code, reference))
            return false;
    }
    /* libdw looks for the standard form's target in the wrong file. GNU's is encoded alike. */
    if (reference->form == DW_FORM_ref_sup4)
        reference->form = DW_FORM_GNU_ref_alt;
    return dwarf_formref_die(reference, entry) != NULL;
}
