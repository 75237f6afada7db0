#include "symbolizer/symbols/section_cache.h"

#include "symbolizer/symbols/cache.h"

/* Less than this inflates about as fast as it is found in the cache. */
#define WORTHWHILE_SIZE (128 * KIB)

/* An entry is these sections, end to end. The file itself says how large each is. */
static bool is_kept(const struct sections *sections, enum section section)
{
    return (SECTIONS_FOR_LOOK_UP & SECTION_BIT(section)) &&
           sections->stored[section].compression != COMPRESSION_NONE;
}

static uint64_t kept_size(const struct sections *sections)
{
    uint64_t size = 0;
    for (enum section section = 0; section < SECTION_COUNT; section++)
        if (is_kept(sections, section))
            size += MIN(sections->stored[section].inflated_size, CACHE_SIZE_LIMIT);
    return size;
}

static struct cache_key key_of(const struct sections *sections)
{
    return (struct cache_key){&sections->file->build_id, sections->file->stamp, "sections"};
}

void section_cache_load(struct sections *sections)
{
    uint64_t size = kept_size(sections);
    if (size < WORTHWHILE_SIZE || size > CACHE_ENTRY_SIZE_LIMIT ||
        !(sections->pending & SECTIONS_FOR_LOOK_UP))
        return;
    struct cache_key key = key_of(sections);
    struct cache_entry entry;
    if (!cache_read(&key, &entry) || entry.contents.size != size) {
        file_unmap(&entry.file);
        return;
    }
    const uint8_t *next = entry.contents.bytes;
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        if (is_kept(sections, section)) {
            sections->bytes[section] =
                (struct file_view){next, (size_t)sections->stored[section].inflated_size};
            next += sections->bytes[section].size;
        }
    }
    sections->cached = entry.file;
    sections->pending &= ~SECTIONS_FOR_LOOK_UP;
}

bool section_cache_save(const struct sections *sections)
{
    if (!(sections->inflated & SECTIONS_FOR_LOOK_UP) || sections->is_damaged ||
        kept_size(sections) < WORTHWHILE_SIZE)
        return false;
    struct file_view parts[SECTION_COUNT] = {0};
    for (enum section section = 0; section < SECTION_COUNT; section++)
        if (is_kept(sections, section))
            parts[section] = sections->bytes[section];
    struct cache_key key = key_of(sections);
    cache_write(&key, parts, SECTION_COUNT);
    return true;
}
