#include "symbolizer/elf/sections.h"

const char *const section_names[SECTION_COUNT] = {
    [SECTION_INFO] = "info",
    [SECTION_LINE] = "line",
    [SECTION_STR] = "str",
    [SECTION_ABBREV] = "abbrev",
    [SECTION_RANGES] = "ranges",
    [SECTION_RNGLISTS] = "rnglists",
    [SECTION_ARANGES] = "aranges",
    [SECTION_LINE_STR] = "line_str",
    [SECTION_STR_OFFSETS] = "str_offsets",
    [SECTION_ADDR] = "addr",
    [SECTION_CU_INDEX] = "cu_index",
    [SECTION_LOC] = "loc",
    [SECTION_LOCLISTS] = "loclists",
    [SECTION_TYPES] = "types",
    [SECTION_FRAME] = "frame",
};

static const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static enum section identify(const char *name, bool is_split)
{
    const char *stem = after_prefix(name, name[0] && name[1] == 'z' ? ".zdebug_" : ".debug_");
    for (enum section section = 0; stem && section < SECTION_COUNT; section++) {
        const char *suffix = after_prefix(stem, section_names[section]);
        if (suffix && strcmp(suffix, is_split && section != SECTION_CU_INDEX ? ".dwo" : "") == 0)
            return section;
    }
    return SECTION_COUNT;
}

struct sections sections_find(const struct elf_file *file, bool is_split)
{
    struct sections sections = {.file = file, .is_split = is_split, .is_plain_file = true};
    for (struct elf_section found = {0}; elf_file_next_section(file, &found);) {
        if ((found.header.sh_flags & SHF_COMPRESSED) || after_prefix(found.name, ".zdebug"))
            sections.is_plain_file = false;
        /* Where a name repeats, GCC has put type units first and the code's unit last. */
        enum section section = identify(found.name, is_split);
        if (section != SECTION_COUNT && found.bytes.size > 0)
            sections.stored[section] = inflate_describe(file, &found);
    }
    return sections;
}
