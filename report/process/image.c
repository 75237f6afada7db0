#include "report/process/image.h"

#include "base/macros.h"

#include <string.h>

bool image_read(struct image *image, struct memory_probe *probe, uint64_t header_address)
{
    ElfW(Ehdr) header;
    if (!memory_read(probe, header_address, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof(ElfW(Phdr)))
        return false;
    image->segment_count = MIN(header.e_phnum, IMAGE_SEGMENT_LIMIT);
    if (!memory_read(probe, header_address + header.e_phoff, image->segments,
                     image->segment_count * sizeof(ElfW(Phdr))))
        return false;
    const ElfW(Phdr) *first = image_segment(image, PT_LOAD);
    if (!first)
        return false;
    image->bias = (uintptr_t)header_address - (first->p_vaddr - first->p_offset);
    image->range = (struct range){header_address, header_address};
    for (const ElfW(Phdr) *load = first; load < image->segments + image->segment_count; load++)
        if (load->p_type == PT_LOAD)
            image->range.end = MAX(image->range.end, image->bias + load->p_vaddr + load->p_memsz);
    image->range.end = ALIGN_UP(image->range.end, MEMORY_PAGE);
    return true;
}

const ElfW(Phdr) * image_segment(const struct image *image, uint32_t type)
{
    for (size_t i = 0; i < image->segment_count; i++)
        if (image->segments[i].p_type == type)
            return &image->segments[i];
    return NULL;
}

uintptr_t image_dynamic_value(const struct image *image, struct memory_probe *probe, long tag)
{
    const ElfW(Phdr) *segment = image_segment(image, PT_DYNAMIC);
    ElfW(Dyn) entry;
    for (size_t at = 0; segment && at < segment->p_memsz; at += sizeof entry) {
        if (!memory_read(probe, image->bias + segment->p_vaddr + at, &entry, sizeof entry) ||
            entry.d_tag == DT_NULL)
            break;
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    }
    return 0;
}

/* It looks at one note past the end, because Go's linker leaves the build id out of the segment. */
static struct range search_notes(struct memory_probe *probe, struct range notes, uint64_t alignment,
                                 const char *owner, uint32_t type)
{
    struct {
        ElfW(Nhdr) header;
        char name[12];
    } note;
    for (uint64_t at = notes.start;
         at <= notes.end && memory_read(probe, at, &note, sizeof note);) {
        uint64_t value = ALIGN_UP(at + sizeof note.header + note.header.n_namesz, alignment);
        if (note.header.n_type == type && strncmp(note.name, owner, sizeof note.name) == 0)
            return (struct range){value, value + note.header.n_descsz};
        at = ALIGN_UP(value + note.header.n_descsz, alignment);
    }
    return (struct range){0};
}

struct range image_find_note(const struct image *image, struct memory_probe *probe,
                             const char *owner, uint32_t type)
{
    struct range value = {0};
    for (size_t i = 0; i < image->segment_count && range_size(value) == 0; i++) {
        const ElfW(Phdr) *segment = &image->segments[i];
        uint64_t start = image->bias + segment->p_vaddr;
        if (segment->p_type == PT_NOTE)
            value = search_notes(probe,
                                 (struct range){start, start + MIN(segment->p_filesz, MEMORY_PAGE)},
                                 segment->p_align == 8 ? 8 : 4, owner, type);
    }
    return value;
}

struct range image_find_build_id(const struct image *image, struct memory_probe *probe)
{
    return image_find_note(image, probe, "GNU", NT_GNU_BUILD_ID);
}

void image_read_build_id(const struct image *image, struct memory_probe *probe,
                         struct report_module *module)
{
    struct range id = image_find_build_id(image, probe);
    if (range_size(id) <= sizeof module->build_id &&
        memory_read(probe, id.start, module->build_id, (size_t)range_size(id)))
        module->build_id_size = (uint8_t)range_size(id);
}
