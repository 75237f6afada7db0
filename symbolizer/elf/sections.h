/* Where a file's DWARF sections are, and how they are compressed. */
#ifndef FAULTLINE_SYMBOLIZER_ELF_SECTIONS_H
#define FAULTLINE_SYMBOLIZER_ELF_SECTIONS_H

#include "symbolizer/elf/inflate.h"

enum section {
    SECTION_INFO,
    SECTION_LINE,
    SECTION_STR,
    SECTION_ABBREV,
    SECTION_RANGES,
    SECTION_RNGLISTS,
    SECTION_ARANGES,
    SECTION_LINE_STR,
    SECTION_STR_OFFSETS,
    SECTION_ADDR,
    SECTION_CU_INDEX,
    /* Looking up addresses needs only those above. */
    SECTION_LOC,
    SECTION_LOCLISTS,
    SECTION_TYPES,
    SECTION_FRAME,
    SECTION_COUNT
};

/* Sets of them, as bits. */
#define SECTION_BIT(section) (1U << (section))
#define SECTIONS_FOR_LOOK_UP (SECTION_BIT(SECTION_LOC) - 1)
#define SECTIONS_ALL (SECTION_BIT(SECTION_COUNT) - 1)

/* What follows ".debug_" in their names. */
extern const char *const section_names[SECTION_COUNT];

struct sections {
    const struct elf_file *file;
    struct packed_bytes stored[SECTION_COUNT];
    bool is_split;      /* their names end in ".dwo" */
    bool is_plain_file; /* they are all that the file has, and nothing in it is compressed */
};

/* Finds the sections of a file, or with `is_split` its .dwo sections. */
struct sections sections_find(const struct elf_file *file, bool is_split);

#endif
