#include "symbolizer/dwarf/debug_info.h"

#include "base/bytes.h"
#include "symbolizer/cache/section_cache.h"

#include <dwarf.h>

/* A dwz file may hold nothing but strings, and libdw opens none without a section that it deems
 * essential. Nothing reads the frames of such a file. */
static Dwarf *open_shared(struct sections sections)
{
    sections.bytes[SECTION_FRAME] = sections.bytes[SECTION_STR];
    return dwarf_view_open(&sections);
}

static bool vouch_for_all(const struct sections *sections)
{
    return section_cache_vouch(sections, SECTION_INFO, sections->bytes[SECTION_INFO]) &&
           section_cache_vouch(sections, SECTION_LINE, sections->bytes[SECTION_LINE]);
}

static Dwarf *open_joined(struct debug_reader *reader, const struct sections *sections)
{
    if (!reader->shared) {
        if (!vouch_for_all(&reader->info->shared))
            return NULL;
        reader->shared = open_shared(reader->info->shared);
    }
    Dwarf *dwarf = dwarf_view_open(sections);
    if (dwarf && reader->shared)
        dwarf_setalt(dwarf, reader->shared);
    return dwarf;
}

Dwarf *debug_reader_whole(struct debug_reader *reader)
{
    const struct sections *own = &reader->info->own;
    if (!reader->whole && vouch_for_all(own))
        reader->whole = open_joined(reader, own);
    return reader->whole;
}

void debug_reader_close(struct debug_reader *reader)
{
    dwarf_view_close(reader->whole);
    dwarf_view_close(reader->shared);
    reader->whole = reader->shared = NULL;
}

struct file_view debug_info_piece_at(const struct debug_info *info, enum section section,
                                     uint64_t offset)
{
    enum { LONGEST_LENGTH = 12 };
    const struct sections *own = &info->own;
    struct file_view all = own->bytes[section], none = {0};
    if (!bytes_within(offset, LONGEST_LENGTH, all.size))
        return none;
    struct file_view piece = {all.bytes + offset, LONGEST_LENGTH};
    if (!section_cache_vouch(own, section, piece))
        return none;
    bool big_endian = elf_file_is_big_endian(own->file);
    uint64_t length = bytes_load(piece.bytes, 4, big_endian);
    uint64_t size = length == DWARF3_LENGTH_64_BIT
                        ? LONGEST_LENGTH + bytes_load(piece.bytes + 4, 8, big_endian)
                        : 4 + length;
    piece.size = (size_t)MIN(size, all.size - offset);
    return section_cache_vouch(own, section, piece) ? piece : none;
}

bool unit_open(struct unit *unit, struct debug_reader *reader, Dwarf_Off start)
{
    struct sections window = reader->info->own;
    window.bytes[SECTION_INFO] = debug_info_piece_at(reader->info, SECTION_INFO, start);
    *unit = (struct unit){.reader = reader,
                          .dwarf = open_joined(reader, &window),
                          .start = start,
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
