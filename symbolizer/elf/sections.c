#include "symbolizer/elf/sections.h"

#include "base/parallel.h"

#include <errno.h>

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

void sections_find(struct sections *sections, const struct elf_file *file, bool is_split)
{
    *sections = (struct sections){.file = file, .is_split = is_split};
    for (struct elf_section found = {0}; elf_file_next_section(file, &found);) {
        enum section section = identify(found.name, is_split);
        if (section == SECTION_COUNT || found.bytes.size == 0)
            continue;
        /* Where a name repeats, GCC has put type units first and the code's unit last. */
        struct packed_bytes stored = sections->stored[section] = inflate_describe(file, &found);
        bool is_plain = stored.compression == COMPRESSION_NONE;
        sections->is_damaged |= stored.bytes.size == 0;
        sections->bytes[section] = is_plain ? stored.bytes : (struct file_view){0};
        sections->pending &= ~SECTION_BIT(section);
        sections->pending |= is_plain ? 0 : SECTION_BIT(section);
    }
}

struct inflation {
    struct sections *sections;
    enum section tasks[SECTION_COUNT];
    size_t count;
    atomic_bool out_of_memory;
};

static void inflate_one(void *context, size_t task, size_t worker)
{
    (void)worker;
    struct inflation *inflation = context;
    enum section section = inflation->tasks[task];
    errno = 0;
    inflation->sections->bytes[section] = inflate_bytes(&inflation->sections->stored[section]);
    if (!inflation->sections->bytes[section].bytes && errno == ENOMEM)
        inflation->out_of_memory = true;
}

void sections_inflate(struct sections *sections, unsigned wanted)
{
    struct inflation inflation = {.sections = sections};
    size_t total = 0;
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        if (wanted & sections->pending & SECTION_BIT(section)) {
            inflation.tasks[inflation.count++] = section;
            total += sections->stored[section].bytes.size;
        }
    }
    parallel_run_if_large(inflate_one, &inflation, inflation.count, total);
    for (size_t task = 0; task < inflation.count; task++)
        sections->is_damaged |= sections->bytes[inflation.tasks[task]].size == 0;
    sections->out_of_memory |= inflation.out_of_memory;
    sections->inflated |= wanted & sections->pending;
    sections->pending &= ~wanted;
}

void sections_release(struct sections *sections)
{
    for (enum section section = 0; section < SECTION_COUNT; section++)
        if (sections->inflated & SECTION_BIT(section))
            file_unmap(&sections->bytes[section]);
    cache_close(&sections->cached);
    *sections = (struct sections){0};
}
