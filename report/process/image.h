/* An ELF image as it is loaded in a process. Async-signal-safe. */
#ifndef FAULTLINE_REPORT_PROCESS_IMAGE_H
#define FAULTLINE_REPORT_PROCESS_IMAGE_H

#include "base/memory.h"
#include "report/report.h"

#include <link.h>

enum { IMAGE_SEGMENT_LIMIT = 48 };

struct image {
    struct range range; /* from its header to the end of its last segment */
    uintptr_t bias;     /* what was added to the addresses in its file */
    size_t segment_count;
    ElfW(Phdr) segments[IMAGE_SEGMENT_LIMIT];
};

/* Fails unless an ELF header of this process's kind is at the address. */
bool image_read(struct image *image, struct memory_probe *probe, uint64_t header_address);

/* These return NULL or 0 if there is none. */
const ElfW(Phdr) * image_segment(const struct image *image, uint32_t type);
uintptr_t image_dynamic_value(const struct image *image, struct memory_probe *probe, long tag);

/* Where a note's value lies. The range is empty if there is none. */
struct range image_find_note(const struct image *image, struct memory_probe *probe,
                             const char *owner, uint32_t type);
struct range image_find_build_id(const struct image *image, struct memory_probe *probe);
void image_read_build_id(const struct image *image, struct memory_probe *probe,
                         struct report_module *module);

#endif
