/* A file's DWARF sections, inflated only when they are asked for. */
#ifndef FAULTLINE_SYMBOLIZER_ELF_SECTIONS_H
#define FAULTLINE_SYMBOLIZER_ELF_SECTIONS_H

#include "symbolizer/cache/cache.h"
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
    const struct elf_file *file; /* NULL for an empty set */
    struct packed_bytes stored[SECTION_COUNT];
    struct file_view bytes[SECTION_COUNT]; /* empty if absent, damaged or not yet inflated */
    unsigned pending;                      /* the sections that are still compressed */
    unsigned inflated;                     /* those whose bytes are ours to release */
    struct cache_entry cached;             /* holds some of the bytes */
    bool is_damaged;                       /* one could not be inflated */
    bool out_of_memory;                    /* and that was why */
    bool is_split;                         /* their names end in ".dwo" */
};

/* Finds the sections of a file, or with `is_split` its .dwo sections. */
void sections_find(struct sections *sections, const struct elf_file *file, bool is_split);
void sections_inflate(struct sections *sections, unsigned wanted);
void sections_release(struct sections *sections);

#endif
