#include "symbolizer/cache/section_cache.h"

#include "symbolizer/cache/cache.h"

/* Less than this inflates about as fast as it is found in the cache. */
#define WORTHWHILE_SIZE (128 * KIB)

/* An entry is these sections, end to end. The file itself says how large each is. */
static bool is_kept(const struct sections *sections, enum section section)
{
    return (SECTIONS_FOR_LOOK_UP & SECTION_BIT(section)) &&
           sections->stored[section].compression != COMPRESSION_NONE;
}

/* Those before this are most of an entry, and a look-up reads little of them. So they are checked
 * only where they are read. */
#define FIRST_CHECKED_AT_ONCE SECTION_STR

static uint64_t size_before(const struct sections *sections, enum section end)
{
    uint64_t size = 0;
    for (enum section section = 0; section < end; section++)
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
    uint64_t size = size_before(sections, SECTION_COUNT);
    if (size < WORTHWHILE_SIZE || size > CACHE_ENTRY_SIZE_LIMIT ||
        !(sections->pending & SECTIONS_FOR_LOOK_UP))
        return;
    struct cache_key key = key_of(sections);
    struct cache_entry entry;
    size_t unchecked = (size_t)size_before(sections, FIRST_CHECKED_AT_ONCE);
    if (!cache_open(&key, &entry) || entry.contents.size != size ||
        !cache_check(&entry, entry.contents.bytes + unchecked, entry.contents.size - unchecked)) {
        cache_close(&entry);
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
    sections->cached = entry;
    sections->pending &= ~SECTIONS_FOR_LOOK_UP;
}

static bool mend(const struct sections *sections)
{
    struct file_view right[FIRST_CHECKED_AT_ONCE] = {0};
    bool inflated = true;
    for (enum section section = 0; section < COUNT(right); section++) {
        if (is_kept(sections, section)) {
            right[section] = inflate_bytes(&sections->stored[section]);
            inflated &= right[section].size == sections->stored[section].inflated_size;
        }
    }
    struct cache_key key = key_of(sections);
    bool mended = inflated && cache_mend(&key, &sections->cached, right, COUNT(right));
    for (size_t i = 0; i < COUNT(right); i++)
        file_unmap(&right[i]);
    return mended;
}

bool section_cache_vouch(const struct sections *sections, enum section section,
                         struct file_view part)
{
    return !sections->cached.contents.bytes || !is_kept(sections, section) ||
           cache_check(&sections->cached, part.bytes, part.size) || mend(sections);
}

bool section_cache_save(const struct sections *sections)
{
    if (!(sections->inflated & SECTIONS_FOR_LOOK_UP) || sections->is_damaged ||
        size_before(sections, SECTION_COUNT) < WORTHWHILE_SIZE)
        return false;
    struct file_view parts[SECTION_COUNT] = {0};
    for (enum section section = 0; section < SECTION_COUNT; section++)
        if (is_kept(sections, section))
            parts[section] = sections->bytes[section];
    struct cache_key key = key_of(sections);
    cache_write(&key, parts, SECTION_COUNT);
    return true;
}
